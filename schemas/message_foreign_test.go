package schemas_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/riferrei/srclient"
	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

// otherProducer registers schemas of its own, and writes with hamba/avro, whose reader we do not use.
type otherProducer struct {
	testing.TB
	*schemas.Registry
	client   *srclient.SchemaRegistryClient
	subjects int
}

func newOtherProducer(t testing.TB) *otherProducer {
	url := testkit.RegistryURL(t)
	return &otherProducer{TB: t, Registry: schemas.NewRegistry(url), client: srclient.NewSchemaRegistryClient(url)}
}

// header registers the schema, and gives the start of its records.
func (p *otherProducer) header(schema string, kind srclient.SchemaType, references ...srclient.Reference) []byte {
	p.subjects++
	registered, err := p.client.CreateSchema(fmt.Sprint("subject", p.subjects), schema, kind, references...)
	require.NoError(p, err)
	return slices.Clip(binary.BigEndian.AppendUint32([]byte{0}, uint32(registered.ID())))
}

func (p *otherProducer) write(schema string, value map[string]any) []byte {
	parsed, err := avro.ParseWithCache(schema, "", &avro.SchemaCache{})
	require.NoError(p, err)
	body, err := avro.Marshal(parsed, value)
	require.NoError(p, err)
	return append(p.header(schema, srclient.Avro), body...)
}

func avroRecord(fields ...string) string {
	return `{"type":"record","name":"Other","fields":[` + strings.Join(fields, ",") + `]}`
}

func avroField(name, kind string) string { return fmt.Sprintf(`{"name":%q,"type":%s}`, name, kind) }

var messageField = avroField("message", `"string"`)

var everyType = avroRecord(
	avroField("tags", `{"type":"array","items":"string"}`),
	avroField("reactions", `{"type":"map","values":{"type":"array","items":"long"}}`),
	avroField("author", `{"type":"record","name":"Author","fields":[`+avroField("message", `"string"`)+`,`+avroField("score", `"double"`)+`]}`),
	avroField("hash", `{"type":"fixed","name":"Hash","size":2}`),
	avroField("mood", `{"type":"enum","name":"Mood","symbols":["CALM","LOUD"]}`),
	avroField("extra", `["null","Author"]`), avroField("ratio", `"float"`), avroField("pinned", `"boolean"`), avroField("raw", `"bytes"`),
	messageField,
)

var everyValue = map[string]any{
	"tags": []string{"a", "b"}, "reactions": map[string][]int64{"+1": {1, 2}}, "author": map[string]any{"message": "inner", "score": 0.5},
	"hash": [2]byte{1, 2}, "mood": "LOUD", "extra": nil, "ratio": float32(1), "pinned": true, "raw": []byte{0xff}, "message": "tea",
}

func TestOlderNewerAndForeignSchemasAreRead(t *testing.T) {
	producer, at := newOtherProducer(t), time.UnixMilli(1790000000123).UTC()
	for name, c := range map[string]struct {
		schema string
		value  map[string]any
		want   schemas.Message
	}{
		"only the text": {avroRecord(messageField), map[string]any{"message": "tea"}, schemas.Message{Text: "tea"}},
		"fewer fields, in another order": {
			avroRecord(messageField, avroField("deleted", `"boolean"`), avroField("id", `"string"`)),
			map[string]any{"message": "tea", "deleted": true, "id": "m1"}, schemas.Message{ID: "m1", Text: "tea", Deleted: true},
		},
		"more fields, of every type": {everyType, everyValue, schemas.Message{Text: "tea"}},
		"more symbols": {
			avroRecord(messageField, avroField("roomKind", `{"type":"enum","name":"K","symbols":["TEAM","DIRECT"]}`),
				avroField("origin", `{"type":"enum","name":"O","symbols":["IMPORT","BRIDGE"]}`)),
			map[string]any{"message": "tea", "roomKind": "DIRECT", "origin": "BRIDGE"}, schemas.Message{Text: "tea", RoomKind: schemas.RoomDirect},
		},
		"a database's row": {
			avroRecord(avroField("id", `"long"`), avroField("message", `["null","string"]`), avroField("user", `["string","null"]`),
				avroField("roomKind", `"string"`), avroField("updatedAt", `"long"`), avroField("sentAt", `{"type":"long","logicalType":"timestamp-micros"}`)),
			map[string]any{"id": int64(17), "message": "tea", "user": nil, "roomKind": "private", "updatedAt": at.UnixMilli(), "sentAt": at},
			schemas.Message{ID: "17", Text: "tea", RoomKind: schemas.RoomPrivate, SentAt: at, UpdatedAt: at},
		},
		"our names with other types": {
			avroRecord(avroField("user", `{"type":"map","values":"string"}`), avroField("sentAt", `"string"`), avroField("message", `"bytes"`)),
			map[string]any{"user": map[string]string{"a": "b"}, "sentAt": "noon", "message": []byte("t\xffa")}, schemas.Message{Text: "t\ufffda"},
		},
	} {
		message, err := producer.Decode(t.Context(), producer.write(c.schema, c.value))
		require.NoError(t, err, name)
		require.Equal(t, c.want, message, name)
	}
}

func TestASchemaMayReferToAnother(t *testing.T) {
	producer := newOtherProducer(t)
	producer.header(`{"type":"fixed","name":"Hash","size":2}`, srclient.Avro)
	header := producer.header(avroRecord(avroField("hash", `"Hash"`), messageField), srclient.Avro,
		srclient.Reference{Name: "Hash", Subject: "subject1", Version: 1})
	message, err := producer.Decode(t.Context(), append(header, "xx\x06tea"...))
	require.NoError(t, err)
	require.Equal(t, "tea", message.Text)
}

func TestRecordsThatNoRetryWillMend(t *testing.T) {
	producer := newOtherProducer(t)
	with := func(kind string, body []byte) []byte {
		return append(producer.header(avroRecord(avroField("extra", kind), messageField), srclient.Avro), body...)
	}
	trillion := binary.AppendVarint(nil, 1<<40)
	for name, c := range map[string]struct {
		value []byte
		cause string
	}{
		"a tombstone":   {nil, "wire format"},
		"JSON":          {[]byte(`{"message":"tea"}`), "wire format"},
		"an unknown id": {[]byte{0, 0, 0, 1, 0, 0}, "no schema 256"},
		"a negative id": {[]byte{0, 0xff, 0xff, 0xff, 0xff}, "negative"},
		"Protobuf":      {producer.header(`syntax = "proto3";`, srclient.Protobuf), "PROTOBUF, not Avro"},
		"no record":     {producer.header(`"string"`, srclient.Avro), `string field "message"`},
		"no text":       {producer.header(avroRecord(avroField("message", `"long"`)), srclient.Avro), `string field "message"`},
		"a large text":  {producer.write(avroRecord(messageField), map[string]any{"message": strings.Repeat("x", 1<<20+1)}), "the limit is 1 MiB"},

		// Claims like these make hamba/avro's reader spin.
		"2^40 strings":       {with(`{"type":"array","items":"string"}`, trillion), "truncated"},
		"2^40 map entries":   {with(`{"type":"map","values":"null"}`, trillion), "truncated"},
		"2^40 nulls":         {with(`{"type":"array","items":"null"}`, trillion), "far more values"},
		"2^40 bytes":         {with(`"bytes"`, trillion), "truncated"},
		"a negative length":  {with(`"string"`, []byte{1}), "negative length"},
		"an endless number":  {with(`"long"`, slices.Repeat([]byte{0xff}, 11)), "too long"},
		"a missing branch":   {with(`["null","string"]`, []byte{4}), "union branch"},
		"endless recursion":  {with(`"Other"`, nil), "nested too deeply"},
		"a long linked list": {with(`["null","Other"]`, slices.Repeat([]byte{2}, 100_000)), "nested too deeply"},
		"2^40 empty records": {with(doubling(40), nil), "far more values"},
	} {
		_, err := producer.Decode(t.Context(), c.value)
		require.ErrorIs(t, err, schemas.ErrBadRecord, name)
		require.ErrorContains(t, err, c.cause, name)
	}
}

// doubling gives a record of two records of two records, and so on. Its values take no bytes.
func doubling(levels int) string {
	kind := `{"type":"record","name":"R0","fields":[]}`
	for i := range levels {
		kind = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s,"default":{}},{"name":"b","type":"R%d","default":{}}]}`, i+1, kind, i)
	}
	return kind
}

func TestSchemasPastALimitAreRefused(t *testing.T) {
	for cause, schema := range map[string]string{
		"larger than 1 MiB": `{"type":"string","doc":"` + strings.Repeat("x", schemas.MaxSchemaBytes) + `"}`,
		"levels deep":       strings.Repeat(`{"type":"array","items":`, 300) + `"int"` + strings.Repeat("}", 300),
		"not JSON":          `{"type":`,
		"unknown type":      `"Nothing"`,
	} {
		_, err := schemas.ParseSchema(schema)
		require.ErrorContains(t, err, cause)
	}
}

func FuzzDecode(f *testing.F) {
	producer := newOtherProducer(f)
	encoder, err := producer.Encoder(f.Context(), "hubbub.messages")
	require.NoError(f, err)
	ours, err := encoder.Encode(fullMessage)
	require.NoError(f, err)
	seeds := [][]byte{ours, producer.write(everyType, everyValue)}
	for i, seed := range seeds {
		f.Add(uint8(i), seed[5:])
	}
	f.Fuzz(func(t *testing.T, schema uint8, body []byte) {
		message, err := producer.Decode(t.Context(), slices.Concat(seeds[int(schema)%len(seeds)][:5], body))
		if err != nil {
			require.ErrorIs(t, err, schemas.ErrBadRecord)
			return
		}
		value, err := encoder.Encode(message)
		require.NoError(t, err)
		again, err := producer.Decode(t.Context(), value)
		require.NoError(t, err)
		require.Equal(t, message, again)
	})
}

func FuzzParseSchema(f *testing.F) {
	for _, seed := range []string{everyType, doubling(3), avroRecord(avroField("next", `["null","Other"]`), messageField)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if schema, err := schemas.ParseSchema(text); err == nil {
			require.NoError(t, schema.CanRead(schema))
		}
	})
}
