package processors

import (
	"strconv"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/topics"
	"hubbub/stream"
)

const (
	// A compressed record can be larger than any that the broker takes from us.
	maxDeadLetterBytes = topics.MaxRecordBytes - 64<<10
	maxCauseBytes      = 4 << 10
)

// deadLetter sets the current record aside, with its cause and origin.
func deadLetter(ctx goka.Context, topic string, value []byte, cause error) {
	record := &kgo.Record{Topic: topic, Key: []byte(ctx.Key()), Value: value}
	size := len(record.Key) + len(value)
	for name, value := range ctx.Headers() {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: value})
		size += len(name) + len(value) + 10
	}
	header := func(name, value string) {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	if size > maxDeadLetterBytes {
		record.Key, record.Value, record.Headers = head(record.Key, 1<<10), head(value, 1<<20), nil
		header(topics.HeaderTruncated, "true")
	}
	header(topics.HeaderCause, string(head([]byte(cause.Error()), maxCauseBytes)))
	header(topics.HeaderTopic, string(ctx.Topic()))
	header(topics.HeaderPartition, strconv.Itoa(int(ctx.Partition())))
	header(topics.HeaderOffset, strconv.FormatInt(ctx.Offset(), 10))
	stream.PartitionOf(ctx).Emit(record)
}

func head(data []byte, size int) []byte { return data[:min(len(data), size)] }

// rawTopic leaves decoding to the callback, where a bad record need not stop the graph.
func rawTopic(name string) stream.Topic[[]byte] {
	return stream.Topic[[]byte]{Name: name, Codec: stream.Bytes()}
}
