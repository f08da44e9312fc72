package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
)

const registryRetryDelay = 2 * time.Second

// topicRecord is a record as /topics sends it.
type topicRecord struct {
	Partition int32             `json:"partition"`
	Offset    int64             `json:"offset"`
	Key       *string           `json:"key"`
	Value     any               `json:"value"`
	Headers   map[string]string `json:"headers"`
	// Encoding is "base64" for a value that could not be decoded, and Error may say why.
	Encoding string `json:"encoding,omitempty"`
	Error    string `json:"error,omitempty"`
}

// recordDecoder turns one topic's records into JSON.
type recordDecoder struct {
	holdsCounts, holdsText bool
	avro                   *schemas.Transcriber
	log                    *slog.Logger
}

func newRecordDecoder(config Config, topic string) *recordDecoder {
	topics := config.Cluster.Topics
	return &recordDecoder{
		holdsCounts: topic == topics.Words || topic == topics.RoomWords, holdsText: topic == topics.Text,
		avro: config.Registry.Transcriber(), log: config.Log,
	}
}

// decode fails only when ctx ends.
func (d *recordDecoder) decode(ctx context.Context, record *kgo.Record) ([]byte, error) {
	decoded := topicRecord{Partition: record.Partition, Offset: record.Offset, Headers: map[string]string{}}
	if record.Key != nil {
		decoded.Key = new(string(record.Key))
	}
	for _, header := range record.Headers {
		decoded.Headers[header.Key] = string(header.Value)
	}
	var err error
	if decoded.Value, err = d.value(ctx, record.Value); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		decoded.Value, decoded.Error = record.Value, err.Error()
	}
	if _, binary := decoded.Value.([]byte); binary {
		decoded.Encoding = "base64"
	}
	return json.Marshal(decoded)
}

func (d *recordDecoder) value(ctx context.Context, value []byte) (any, error) {
	switch {
	case value == nil:
		return nil, nil
	case d.holdsCounts:
		return schemas.DecodeCount(value)
	case d.holdsText:
		return string(value), nil
	case schemas.IsWireFormat(value):
		return d.transcribe(ctx, value)
	case !utf8.Valid(value):
		return value, nil
	case isJSONDocument(value):
		return json.RawMessage(value), nil
	default:
		return string(value), nil
	}
}

// isJSONDocument leaves out a bare number or word, which is more likely plain text.
func isJSONDocument(value []byte) bool {
	return bytes.IndexAny(bytes.TrimSpace(value), "{[") == 0 && json.Valid(value)
}

// transcribe waits for a registry that is down, as skipping would leave a gap.
func (d *recordDecoder) transcribe(ctx context.Context, value []byte) (json.RawMessage, error) {
	for attempt := 0; ; attempt++ {
		transcribed, err := d.avro.JSON(ctx, value)
		if err == nil || errors.Is(err, schemas.ErrBadRecord) || ctx.Err() != nil {
			return transcribed, err
		}
		if attempt == 0 {
			d.log.Warn("a replay waits for the schema registry", "error", err)
		}
		select {
		case <-time.After(registryRetryDelay):
		case <-ctx.Done():
		}
	}
}
