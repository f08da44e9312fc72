package schemas

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/stretchr/testify/require"
)

func transcribe(t *testing.T, schemaText string, record []byte) (string, error) {
	t.Helper()
	schema, err := ParseSchema(schemaText)
	require.NoError(t, err)
	transcriber := &Transcriber{schemas: map[uint32]cachedSchema{1: {schema: schema}}}
	transcribed, err := transcriber.JSON(t.Context(), append([]byte{0, 0, 0, 0, 1}, record...))
	return string(transcribed), err
}

func TestEveryAvroTypeBecomesJSON(t *testing.T) {
	const schema = `{"type":"record","name":"Order","fields":[
		{"name":"id","type":"long"}, {"name":"paid","type":"boolean"}, {"name":"note","type":["null","string"]},
		{"name":"none","type":["null","string"]}, {"name":"weight","type":"float"}, {"name":"ratio","type":"double"},
		{"name":"raw","type":"bytes"}, {"name":"hash","type":{"type":"fixed","name":"Hash","size":2}},
		{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","SENT"]}},
		{"name":"again","type":"State"}, {"name":"empty","type":{"type":"array","items":"int"}},
		{"name":"items","type":{"type":"array","items":{"type":"map","values":"int"}}}]}`
	record, err := avro.Marshal(avro.MustParse(schema), map[string]any{
		"id": int64(-7), "paid": true, "note": map[string]any{"string": `"grüezi"`}, "none": nil, "weight": float32(0.1),
		"ratio": math.NaN(), "raw": []byte{255}, "hash": [2]byte{1, 2}, "state": "SENT", "again": "NEW", "empty": []int{},
		"items": []map[string]int{{"tea": 2, "milk": 1}, {}},
	})
	require.NoError(t, err)

	got, err := transcribe(t, schema, record)
	require.NoError(t, err)
	require.JSONEq(t, `{"id":-7,"paid":true,"note":"\"grüezi\"","none":null,"weight":0.1,"ratio":"NaN","raw":"/w==","hash":"AQI=",
		"state":"SENT","again":"NEW","empty":[],"items":[{"tea":2,"milk":1},{}]}`, got)

	for size := range record {
		_, err := transcribe(t, schema, record[:size])
		require.ErrorIs(t, err, ErrBadRecord, "cut to %d bytes", size)
	}
	_, err = transcribe(t, schema, append(record, 0))
	require.ErrorIs(t, err, ErrBadRecord)
}

func TestTranscribingIsBounded(t *testing.T) {
	_, err := transcribe(t, `{"type":"array","items":"null"}`, binary.AppendVarint(nil, 1<<40))
	require.ErrorContains(t, err, "far more values")
	_, err = transcribe(t, `{"type":"record","name":"Chain","fields":[{"name":"next","type":["Chain","null"]}]}`, make([]byte, 5000))
	require.ErrorContains(t, err, "nested too deeply")
}
