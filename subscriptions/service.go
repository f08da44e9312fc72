// Package subscriptions keeps subscriptions in Kafka, publishes events and reads
// matches. The gRPC API and the chat bot are both built on its [Service].
package subscriptions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/schemas"
	"hubbub/stream"
)

// DefaultMaxPerUser is the default of Config.MaxPerUser.
const DefaultMaxPerUser = 1000

const (
	kafkaTimeout = 15 * time.Second
	retryDelay   = time.Second
)

// Besides these, a Service returns *FieldError, *wildcard.ConditionError and *schemas.EventError.
var (
	// ErrNotFound is also the answer for another's subscription.
	ErrNotFound = errors.New("no such subscription")
	ErrLimit    = errors.New("limit reached")
	// ErrUnavailable is worth a retry. A write may have happened all the same.
	ErrUnavailable = errors.New("no answer from Kafka")
)

// FieldError says which argument is wrong.
type FieldError struct{ Field, Problem string }

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

// Config is what a Service needs. Only Cluster is required.
type Config struct {
	Cluster *kafka.Cluster
	// MaxPerUser limits the subscriptions of one Owner.
	MaxPerUser int
	Log        *slog.Logger
}

// Service is safe for concurrent use. Every call sees what any instance has written before it.
type Service struct {
	cluster    *kafka.Cluster
	topics     topics.Names
	maxPerUser int
	log        *slog.Logger

	client  *kgo.Client
	tail    *stream.Tail
	catalog *catalog
	live    *liveMatches
	writers ownerLocks
	readers atomic.Int64
}

// New prepares a Service, which answers while Run runs.
func New(config Config) (*Service, error) {
	s := &Service{
		cluster: config.Cluster, topics: config.Cluster.Topics,
		maxPerUser: cmp.Or(config.MaxPerUser, DefaultMaxPerUser), log: cmp.Or(config.Log, slog.Default()),
	}
	s.catalog, s.live = newCatalog(s.topics, s.log), newLiveMatches()
	var err error
	if s.client, err = s.cluster.Client(kgo.AllowIdempotentProduceCancellation(), kgo.ProducerLinger(0)); err != nil {
		return nil, err
	}
	s.tail, err = stream.NewTail(stream.TailOptions{
		Kafka: s.cluster.Options(), Topics: []string{s.topics.Subscriptions, s.topics.ReadPositions},
		Apply: s.catalog.apply, Logger: s.log,
	})
	if err != nil {
		s.client.Close()
		return nil, err
	}
	return s, nil
}

// Run follows Kafka until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.client.Close()
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { s.followMatches(ctx) })
	return s.tail.Run(ctx)
}

// Ready tells whether the subscriptions have been loaded.
func (s *Service) Ready() bool { return s.tail.Ready() }

// Publish writes events in order, and says how many from the start Kafka has
// acknowledged. If one is invalid, none is written.
func (s *Service) Publish(ctx context.Context, events ...schemas.Event) (acknowledged int, err error) {
	records := make([]*kgo.Record, len(events))
	places := make(map[*kgo.Record]int, len(events))
	for i, event := range events {
		if err := event.Validate(); err != nil {
			return 0, err
		}
		records[i] = event.Record(s.topics.Events, cmp.Or(event.Attributes["partitionkey"], event.Source))
		places[records[i]] = i
	}
	acknowledged = len(events)
	err = ask(ctx, func(ctx context.Context) error {
		results := s.client.ProduceSync(ctx, records...)
		for _, result := range results {
			if result.Err != nil {
				acknowledged = min(acknowledged, places[result.Record])
			}
		}
		return results.FirstErr()
	})
	return acknowledged, err
}

// ask bounds a request to Kafka in time.
func ask(ctx context.Context, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if err := request(bounded); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnavailable, err))
	}
	return nil
}

func (s *Service) sync(ctx context.Context) error { return ask(ctx, s.tail.Sync) }

func (s *Service) write(ctx context.Context, records ...*kgo.Record) error {
	return ask(ctx, func(ctx context.Context) error { return s.client.ProduceSync(ctx, records...).FirstErr() })
}

// matchEnds gives the high watermark of each partition of the matches topic.
func (s *Service) matchEnds(ctx context.Context) (schemas.ReadPosition, error) {
	ends := schemas.ReadPosition{}
	return ends, ask(ctx, func(ctx context.Context) error {
		listed, err := kadm.NewClient(s.client).ListEndOffsets(ctx, s.topics.Matches)
		if err = cmp.Or(err, listed.Error()); err != nil {
			return err
		}
		if listed.Each(func(end kadm.ListedOffset) { ends[end.Partition] = end.Offset }); len(ends) == 0 {
			return fmt.Errorf("the topic %s has no partitions", s.topics.Matches)
		}
		return nil
	})
}

func partitionOf(id string, partitions int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte(id)}, partitions))
}
