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
		// With room for a whole batch, the goroutines between us and a callback never wait for each other.
		goka.WithPartitionChannelSize(s.MaxBatch),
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

	claims map[topicPartition]*claim
	// messages serve for every batch, as goka is done with them by its end.
	messages []sarama.ConsumerMessage
	pending  atomic.Int64
	through  chan struct{}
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
			g.claims[origin] = &claim{origin: origin, messages: make(chan *sarama.ConsumerMessage, g.session.MaxBatch)}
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
			// goka selects on the context for each record, and sharing its lock costs.
			own, release := context.WithCancel(ctx)
			defer release()
			_ = handler.ConsumeClaim(claimSession{g, own}, c)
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
	g.messages = slices.Grow(g.messages[:0], count)
	var headers headerSlab
	for origin, records := range polled {
		claim := g.claims[origin].messages
		for _, record := range records {
			g.messages = append(g.messages, sarama.ConsumerMessage{
				Topic: record.Topic, Partition: record.Partition, Offset: record.Offset,
				Key: record.Key, Value: record.Value, Timestamp: record.Timestamp, Headers: headers.convert(record.Headers),
			})
			claim <- &g.messages[len(g.messages)-1]
		}
	}
	select {
	case <-g.through:
		clear(g.messages)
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

type claimSession struct {
	*gokaGroup
	ctx context.Context
}

func (s claimSession) Context() context.Context { return s.ctx }

type claim struct {
	sarama.ConsumerGroupClaim
	origin   topicPartition
	messages chan *sarama.ConsumerMessage
}

func (c *claim) Topic() string                            { return c.origin.topic }
func (c *claim) Partition() int32                         { return c.origin.partition }
func (c *claim) InitialOffset() int64                     { return sarama.OffsetOldest }
func (c *claim) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

// headerSlab converts headers without an allocation for each.
type headerSlab struct {
	values   []sarama.RecordHeader
	pointers []*sarama.RecordHeader
	names    []byte
}

func (s *headerSlab) convert(headers []kgo.RecordHeader) []*sarama.RecordHeader {
	if len(headers) > len(s.values) {
		size := len(headers) * 32
		s.values, s.pointers, s.names = make([]sarama.RecordHeader, size), make([]*sarama.RecordHeader, size), make([]byte, 0, size*8)
	}
	converted := s.pointers[:len(headers):len(headers)]
	for i, header := range headers {
		s.names = append(s.names, header.Key...)
		s.values[i] = sarama.RecordHeader{Key: s.names[len(s.names)-len(header.Key):], Value: header.Value}
		converted[i] = &s.values[i]
	}
	s.values, s.pointers = s.values[len(headers):], s.pointers[len(headers):]
	return converted
}
