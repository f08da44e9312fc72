package importer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/schemas"
)

const (
	maxBufferedRecords = 50_000
	maxBufferedBytes   = 32 << 20
	deliveryTimeout    = time.Minute
)

// Send reads the files into the messages topic. If its error is nil or
// ErrBadLines, Kafka has acknowledged every message of the report.
func Send(ctx context.Context, cluster *kafka.Cluster, registry *schemas.Registry, options Options) (Report, error) {
	topic := cluster.Topics.Messages
	encoder, err := registry.Encoder(ctx, topic)
	if err != nil {
		return Report{}, err
	}
	client, err := cluster.Client(
		kgo.MaxBufferedRecords(maxBufferedRecords), kgo.MaxBufferedBytes(maxBufferedBytes),
		// Giving up on a record that may have arrived is safe, as a repeat changes no count.
		kgo.RecordDeliveryTimeout(deliveryTimeout), kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		return Report{}, err
	}
	defer client.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(fmt.Errorf("writing to topic %s at %s: %w", topic, cluster, err))
		}
	}
	report, err := Read(ctx, options, func(m schemas.Message) error {
		value, err := encoder.Encode(m)
		if err == nil {
			client.Produce(ctx, &kgo.Record{Topic: topic, Key: []byte(m.ID), Value: value}, acknowledged)
		}
		return err
	})
	if flushErr := client.Flush(ctx); flushErr != nil || ctx.Err() != nil {
		return report, fmt.Errorf("the import is incomplete, and safe to repeat: %w", cmp.Or(context.Cause(ctx), flushErr))
	}
	return report, err
}
