package processors

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The headers of the text topic. Numbers are decimal text.
const (
	headerGeneration = "generation"
	headerRoom       = "room"
	headerTime       = "time" // the message's own, in Unix milliseconds
	headerReplaces   = "replaces"
)

// textChange is a record of the text topic. Both texts are sanitized.
type textChange struct {
	generation     int64
	roomID         string
	sentAt         int64
	text, replaces string
}

func (c textChange) record(topic, id string) *kgo.Record {
	// One buffer for all parts saves the hot path five allocations.
	buffer := make([]byte, 0, len(id)+len(c.text)+len(c.roomID)+len(c.replaces)+40)
	cut := func(grown []byte) []byte {
		part := grown[len(buffer):len(grown):len(grown)]
		buffer = grown
		return part
	}
	record := &kgo.Record{Topic: topic, Key: cut(append(buffer, id...))}
	record.Value = cut(append(buffer, c.text...))
	record.Headers = make([]kgo.RecordHeader, 3)
	record.Headers[0] = kgo.RecordHeader{Key: headerGeneration, Value: cut(strconv.AppendInt(buffer, c.generation, 10))}
	record.Headers[1] = kgo.RecordHeader{Key: headerRoom, Value: cut(append(buffer, c.roomID...))}
	record.Headers[2] = kgo.RecordHeader{Key: headerTime, Value: cut(strconv.AppendInt(buffer, c.sentAt, 10))}
	if c.replaces != "" {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: headerReplaces, Value: cut(append(buffer, c.replaces...))})
	}
	return record
}

func parseTextChange(value []byte, headers []kgo.RecordHeader) (textChange, error) {
	header := func(name string) []byte {
		for _, h := range headers {
			if h.Key == name {
				return h.Value
			}
		}
		return nil
	}
	c := textChange{text: string(value), roomID: string(header(headerRoom)), replaces: string(header(headerReplaces))}
	var err error
	if c.generation, err = strconv.ParseInt(string(header(headerGeneration)), 10, 64); err != nil {
		return c, fmt.Errorf("the header %q is not a number", headerGeneration)
	}
	if c.sentAt, err = strconv.ParseInt(string(header(headerTime)), 10, 64); err != nil {
		return c, fmt.Errorf("the header %q is not a number", headerTime)
	}
	return c, nil
}
