package schemas_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/schemas"
)

func TestAvrosRulesOfResolution(t *testing.T) {
	const (
		small = `{"type":"enum","name":"E","symbols":["A"]}`
		large = `{"type":"enum","name":"E","symbols":["A","B"]}`
	)
	list := func(item string) string {
		return avroRecord(avroField("item", item), avroField("next", `["null","Other"]`))
	}
	for _, c := range []struct {
		reader, writer string
		// Whether each can read the other.
		forth, back bool
	}{
		{`"long"`, `"int"`, true, false},
		{`"string"`, `"bytes"`, true, true},
		{`"string"`, `"int"`, false, false},
		{`["null","string"]`, `"string"`, true, false},
		{`{"type":"array","items":"double"}`, `{"type":"array","items":"float"}`, true, false},
		{`{"type":"map","values":"long"}`, `{"type":"map","values":"int"}`, true, false},
		{`{"type":"fixed","name":"F","size":1}`, `{"type":"fixed","name":"F","size":2}`, false, false},
		{large, small, true, false},
		{large, `{"type":"enum","name":"E","symbols":["A"],"default":"A"}`, true, true},
		{avroRecord(), avroRecord(messageField), true, false},
		{avroRecord(), avroRecord(`{"name":"a","type":["null","int"],"default":null}`), true, true},
		{avroRecord(`{"name":"text","aliases":["message"],"type":"string"}`), avroRecord(messageField), true, false},
		{`{"type":"record","name":"New","aliases":["Other"],"fields":[]}`, avroRecord(), true, false},
		{list(`"long"`), list(`"int"`), true, false},
		{doubling(40), doubling(40), true, true},
	} {
		reader, err := schemas.ParseSchema(c.reader)
		require.NoError(t, err)
		writer, err := schemas.ParseSchema(c.writer)
		require.NoError(t, err)
		require.Equal(t, c.forth, reader.CanRead(writer) == nil, "%s reads %s", c.reader, c.writer)
		require.Equal(t, c.back, writer.CanRead(reader) == nil, "%s reads %s", c.writer, c.reader)
	}
}
