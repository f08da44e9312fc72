package stream

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Enough that the goroutines between us and a callback rarely wait for each other.
const claimBuffer = 256

// runGoka runs a goka processor for the length of one session. One processor for
// all sessions would sleep five seconds at each rebalance.
func runGoka(ctx context.Context, s *session, work func(context.Context, func(inputs) error) error) error {
	// goka is stopped only after work has returned, as it takes being stopped
	// during its start for an error.
	gokaCtx, stopGoka := context.WithCancel(context.WithoutCancel(ctx))
	defer stopGoka()
	group := &gokaGroup{session: s, ctx: ctx, work: work, stopGoka: stopGoka, through: make(chan struct{}, 1)}

	processor, err := goka.NewProcessor(nil, s.graph, slices.Concat(s.Goka, transportOptions(s), []goka.ProcessorOption{
		goka.WithConsumerGroupBuilder(func([]string, string, string) (sarama.ConsumerGroup, error) { return group, nil }),
		goka.WithPartitionChannelSize(claimBuffer),
		goka.WithLogger(slog.NewLogLogger(s.Logger.Handler(), slog.LevelDebug)),
	})...)
	if err == nil {
		err = processor.Run(gokaCtx)
	}
	// A fault of the disk reaches goka as a failed callback, but a restore cures it.
	if fault := s.tables.err(); fault != nil {
		return fault
	}
	if err != nil {
		return permanentError{err}
	}
	return group.outcome
}

// gokaGroup stands in for sarama's consumer group, and for its one session.
type gokaGroup struct {
	sarama.ConsumerGroup
	sarama.ConsumerGroupSession

	session  *session
	ctx      context.Context
	work     func(context.Context, func(inputs) error) error
	stopGoka func()
	outcome  error

	claims  map[topicPartition]*claim
	pending atomic.Int64
	through chan struct{}
}

func (g *gokaGroup) Consume(_ context.Context, topics []string, handler sarama.ConsumerGroupHandler) error {
	defer g.stopGoka()
	ctx, cancel := context.WithCancel(context.WithValue(g.ctx, sessionKey{}, g.session))
	defer cancel()
	g.ctx = ctx

	g.claims = map[topicPartition]*claim{}
	for _, topic := range topics {
		for _, p := range g.session.partitions {
			origin := topicPartition{topic, p.id}
			g.claims[origin] = &claim{origin: origin, messages: make(chan *sarama.ConsumerMessage, claimBuffer)}
		}
	}
	if err := handler.Setup(g); err != nil {
		return errors.Join(err, handler.Cleanup(g))
	}
	var claiming sync.WaitGroup
	for _, c := range g.claims {
		claiming.Go(func() {
			// A claim ends early when a callback has failed; Cleanup then says why.
			defer cancel()
			_ = handler.ConsumeClaim(g, c)
		})
	}
	g.outcome = g.work(ctx, g.process)
	cancel()
	claiming.Wait()
	return handler.Cleanup(g)
}

// process hands records to goka's claims, and waits until it has marked them all.
func (g *gokaGroup) process(polled inputs) error {
	count := polled.count()
	if count == 0 {
		return nil
	}
	g.pending.Store(int64(count))
	var feeding sync.WaitGroup
	defer feeding.Wait()
	for origin, records := range polled {
		feeding.Go(func() { g.claims[origin].feed(g.ctx, records) })
	}
	select {
	case <-g.through:
		return nil
	case <-g.ctx.Done():
		return g.ctx.Err()
	}
}

func (g *gokaGroup) MarkOffset(string, int32, int64, string) {
	if g.pending.Add(-1) == 0 {
		g.through <- struct{}{}
	}
}

func (g *gokaGroup) Claims() map[string][]int32 {
	claims := map[string][]int32{}
	for origin := range g.claims {
		claims[origin.topic] = append(claims[origin.topic], origin.partition)
	}
	return claims
}

func (g *gokaGroup) Context() context.Context { return g.ctx }
func (g *gokaGroup) GenerationID() int32      { return g.session.generation }
func (g *gokaGroup) Errors() <-chan error     { return nil }
func (g *gokaGroup) Close() error             { return nil }

type claim struct {
	sarama.ConsumerGroupClaim
	origin   topicPartition
	messages chan *sarama.ConsumerMessage
}

func (c *claim) Topic() string                            { return c.origin.topic }
func (c *claim) Partition() int32                         { return c.origin.partition }
func (c *claim) InitialOffset() int64                     { return sarama.OffsetOldest }
func (c *claim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

func (c *claim) feed(ctx context.Context, records []*kgo.Record) {
	for _, record := range records {
		message := &sarama.ConsumerMessage{
			Topic: record.Topic, Partition: record.Partition, Offset: record.Offset,
			Key: record.Key, Value: record.Value, Timestamp: record.Timestamp,
		}
		for _, header := range record.Headers {
			message.Headers = append(message.Headers, &sarama.RecordHeader{Key: []byte(header.Key), Value: header.Value})
		}
		select {
		case c.messages <- message:
		case <-ctx.Done():
			return
		}
	}
}
