package schemas_test

import (
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/binding/format/protobuf/v2/pb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"hubbub/schemas"
)

func eventRecord(value string, headers ...string) *kgo.Record {
	record := &kgo.Record{Value: []byte(value)}
	for i := 0; i < len(headers); i += 2 {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: headers[i], Value: []byte(headers[i+1])})
	}
	return record
}

func TestEventIsWrittenInBinaryMode(t *testing.T) {
	event := schemas.Event{ID: "1", Source: "shop", Type: "paid", Data: []byte("hi"), Attributes: map[string]string{
		"time": "2026-03-01T09:30:00Z", "datacontenttype": "text/plain",
	}}
	want := eventRecord("hi", "ce_specversion", "1.0", "ce_id", "1", "ce_source", "shop", "ce_type", "paid",
		"content-type", "text/plain", "ce_time", "2026-03-01T09:30:00Z")
	want.Topic, want.Key = "events", []byte("key")
	assert.Equal(t, want, event.Record("events", "key"))

	decoded, err := schemas.DecodeEvent(want)
	require.NoError(t, err)
	assert.Equal(t, event, decoded)
}

func TestEventKeepsItsProtobufTypesThroughKafka(t *testing.T) {
	for _, rest := range []string{
		`"text_data":"grüezi","attributes":{"a":{"ce_boolean":true},"b":{"ce_integer":-7},"c":{"ce_string":"7"},"d":{"ce_bytes":"AP8="},
			"e":{"ce_uri":"https://a.example"},"f":{"ce_uri_ref":"../x"},"g":{"ce_timestamp":"2026-03-01T09:30:00.250Z"},
			"time":{"ce_timestamp":"2026-03-01T09:30:00Z"}}`,
		`"text_data":""`, `"binary_data":"aGk="`, `"binary_data":"AP8="`, `"attributes":{}`,
	} {
		var sent pb.CloudEvent
		require.NoError(t, protojson.Unmarshal([]byte(`{"id":"1","source":"s","type":"t","spec_version":"1.0",`+rest+`}`), &sent))
		event, err := schemas.EventFromProto(&sent)
		require.NoError(t, err)
		received, err := schemas.DecodeEvent(event.Record("events", "key"))
		require.NoError(t, err)
		assert.True(t, proto.Equal(&sent, received.Proto()), "sent %v, received %v", &sent, received.Proto())
	}
}

func TestEventIsReadInStructuredMode(t *testing.T) {
	protobuf, err := proto.Marshal(schemas.Event{ID: "1", Source: "s", Type: "t", Data: []byte("hi"),
		Attributes: map[string]string{"total": "12", "datacontenttype": "text/plain"}}.Proto())
	require.NoError(t, err)
	for contentType, value := range map[string]string{
		"application/cloudevents+protobuf":            string(protobuf),
		"Application/CloudEvents+JSON; charset=UTF-8": `{"specversion":"1.0","id":"1","source":"s","type":"t","total":12,"datacontenttype":"text/plain","data":"hi"}`,
	} {
		event, err := schemas.DecodeEvent(eventRecord(value, "content-type", contentType))
		require.NoError(t, err)
		assert.Equal(t, []string{"1", "s", "t", "hi"}, []string{event.ID, event.Source, event.Type, string(event.Data)})
		assert.Equal(t, map[string]string{"total": "12", "datacontenttype": "text/plain"}, event.Attributes)
	}
}

func TestEventFromJSONKeepsDataAsItsContentTypeSays(t *testing.T) {
	for members, want := range map[string][2]string{
		`"data":{"a":1}`: {`{"a":1}`, "application/json"},
		`"data":"hi"`:    {`"hi"`, "application/json"},
		`"data":"hi","datacontenttype":"application/ld+json; v=1"`: {`"hi"`, "application/ld+json; v=1"},
		`"data":"a\nb","datacontenttype":"text/plain"`:             {"a\nb", "text/plain"},
		`"data_base64":"AP8=","data":null,"subject":null`:          {"\x00\xff", ""},
	} {
		event, err := schemas.EventFromJSON([]byte(`{"specversion":"1.0","id":"1","source":"s","type":"t",` + members + `}`))
		require.NoError(t, err)
		assert.Equal(t, want, [2]string{string(event.Data), event.Attributes["datacontenttype"]})
	}
}

func TestBadEventNamesItsField(t *testing.T) {
	with := func(value string, headers ...string) *kgo.Record {
		return eventRecord(value, append([]string{"ce_specversion", "1.0", "ce_id", "1", "ce_source", "s", "ce_type", "t"}, headers...)...)
	}
	for want, record := range map[string]*kgo.Record{
		"spec_version: this is no CloudEvent": eventRecord("hi"),
		`spec_version: must be "1.0"`:         with("", "ce_specversion", "0.3"),
		"id: is required":                     with("", "ce_id", ""),
		"attributes.time":                     with("", "ce_time", "yesterday"),
		`attributes: the name "a_b"`:          with("", "ce_a_b", "x"),
		"attributes.title: is not UTF-8":      with("", "ce_title", "\xff"),
		"data: the event has":                 with(strings.Repeat("x", schemas.MaxEventBytes)),
		"event: ":                             eventRecord("{", "content-type", "application/cloudevents+json"),
		"spec_version: must be":               eventRecord("", "content-type", "application/cloudevents+protobuf"),
		"data_base64: ":                       eventRecord(`{"specversion":"1.0","id":"1","source":"s","type":"t","data_base64":1}`, "content-type", "application/cloudevents+json"),
		"attributes: \"tags\"":                eventRecord(`{"specversion":"1.0","id":"1","source":"s","type":"t","tags":["a"]}`, "content-type", "application/cloudevents+json"),
		"is not supported":                    eventRecord("", "content-type", "application/cloudevents+avro"),
	} {
		_, err := schemas.DecodeEvent(record)
		require.ErrorContains(t, err, want)
		require.ErrorIs(t, err, schemas.ErrBadRecord)
	}
}

func FuzzDecodeEvent(f *testing.F) {
	f.Add("application/cloudevents+json", `{"specversion":"1.0","id":"1","source":"s","type":"t","n":1,"data":{"a":1}}`)
	f.Add("application/cloudevents+json", `null`)
	f.Add("application/cloudevents+json", `{"data_base64":"aGk=","specversion":"1.0","time":null}`)
	f.Add("application/cloudevents+protobuf", "\n\x011\x12\x01s\x1a\x031.0\"\x01t")
	f.Fuzz(func(t *testing.T, contentType, value string) {
		event, err := schemas.DecodeEvent(eventRecord(value, "content-type", contentType))
		if err != nil {
			return
		}
		again, err := schemas.DecodeEvent(event.Record("events", "key"))
		require.NoError(t, err)
		require.True(t, proto.Equal(event.Proto(), again.Proto()))
	})
}
