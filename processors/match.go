package processors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/lovoo/goka"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/schemas"
	"hubbub/stream"
	"hubbub/wildcard"
)

const (
	matchName = "match"
	// A batch's matches are held in memory, and one event can have thousands.
	maxMatchBatch = 2000
)

// MatchConfig says where a Matcher works. Metrics and Log are optional.
type MatchConfig struct {
	Cluster *kafka.Cluster
	Stream  stream.Options
	Metrics prometheus.Registerer
	Log     *slog.Logger
}

// Matcher writes each event to the matches topic once for every subscription that it satisfies.
// Each instance holds all subscriptions, and gets a share of the events.
type Matcher struct {
	config  MatchConfig
	topics  topics.Names
	index   wildcard.Index[subscriber]
	tail    *stream.Tail
	metrics *commitMetrics
	running atomic.Bool
}

type subscriber struct {
	id     uuid.UUID
	inChat bool
}

// NewMatcher prepares a Matcher. Run it, or its client is never released.
func NewMatcher(config MatchConfig) (*Matcher, error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	m := &Matcher{config: config, topics: config.Cluster.Topics, metrics: newCommitMetrics(config.Metrics)}
	var err error
	m.tail, err = stream.NewTail(stream.TailOptions{
		Kafka: config.Cluster.Options(), Topics: []string{m.topics.Subscriptions}, Apply: m.apply, Logger: config.Log,
	})
	return m, err
}

func (m *Matcher) stage() stage {
	return stage{
		name: matchName,
		graph: goka.DefineGroup(goka.Group(m.topics.Group(matchName)),
			rawTopic(m.topics.Events).Input(m.match),
			rawTopic(m.topics.Matches).Output(),
			rawTopic(m.topics.DeadLetters).Output(),
		),
		beforeBatch: m.catchUp,
	}
}

func matchNode(names topics.Names) node {
	n := (&Matcher{topics: names}).stage().node()
	n.inputs = append(n.inputs, names.Subscriptions)
	return n
}

// Run matches until ctx ends.
func (m *Matcher) Run(ctx context.Context) error {
	s, options := m.stage(), m.config.Stream
	options.BeforeBatch, options.MaxBatch = s.beforeBatch, maxMatchBatch
	options.Goka = []goka.ProcessorOption{goka.WithNilHandling(goka.NilProcess)}
	options.Observer = m.metrics.observer(s.name, m.topics.DeadLetters, m.running.Store)
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return m.tail.Run(ctx) })
	tasks.Go(func() error {
		// Partitions taken now would stand still while the subscriptions load.
		for m.tail.Sync(ctx) != nil {
			select {
			case <-time.After(retryDelay):
			case <-ctx.Done():
				return nil
			}
		}
		return stream.Run(ctx, s.graph, options)
	})
	return tasks.Wait()
}

// Ready says why this instance is not matching, if it is not.
func (m *Matcher) Ready() error {
	switch {
	case !m.tail.Ready():
		return errors.New("loading the subscriptions")
	case !m.running.Load():
		return errors.New("joining the group")
	default:
		return nil
	}
}

// catchUp runs once the batch's events are fetched, so the index then has every
// change that was acknowledged before one of them was published.
func (m *Matcher) catchUp(ctx context.Context, batch *stream.Batch) error {
	if batch.Records == 0 {
		return nil
	}
	return m.tail.Sync(ctx)
}

func (m *Matcher) apply(records []*kgo.Record) {
	for _, record := range records {
		if err := m.update(record); err != nil {
			m.config.Log.Warn("skipping a subscription that cannot be read", "offset", record.Offset, "error", err)
		}
	}
}

func (m *Matcher) update(record *kgo.Record) error {
	id, err := uuid.ParseBytes(record.Key)
	if err != nil {
		return err
	}
	m.index.Remove(subscriber{id, false})
	m.index.Remove(subscriber{id, true})
	if record.Value == nil {
		return nil
	}
	var stored struct {
		schemas.Subscription
		Condition wildcard.Condition `json:"condition"`
	}
	if err := json.Unmarshal(record.Value, &stored); err != nil || !stored.Enabled {
		return err
	}
	return m.index.Set(subscriber{id, stored.Group == schemas.ChatGroup}, stored.Condition)
}

func (m *Matcher) match(ctx goka.Context, value []byte) {
	p := stream.PartitionOf(ctx)
	event, err := schemas.DecodeEvent(&kgo.Record{Value: value, Headers: p.Headers(ctx)})
	if err != nil {
		deadLetter(ctx, m.topics.DeadLetters, value, err)
		return
	}
	matches := m.index.Match(EventFields(event))
	if len(matches) == 0 {
		return
	}
	shared := event.Record(m.topics.Matches, "")
	forAll, forChat := event.VisibleTo(""), event.VisibleTo(schemas.ChatGroup)
	for _, s := range matches {
		if forAll || (forChat && s.inChat) {
			p.Emit(&kgo.Record{Topic: shared.Topic, Key: []byte(s.id.String()), Value: shared.Value, Headers: shared.Headers})
		}
	}
}

// EventFields gives what conditions see of an event.
func EventFields(event schemas.Event) []wildcard.Field {
	fields := append(make([]wildcard.Field, 0, 5+len(event.Attributes)),
		wildcard.Field{Key: "id", Value: event.ID},
		wildcard.Field{Key: "source", Value: event.Source},
		wildcard.Field{Key: "type", Value: event.Type},
		wildcard.Field{Key: "specversion", Value: "1.0"},
	)
	for name, value := range event.Attributes {
		fields = append(fields, wildcard.Field{Key: name, Value: value})
	}
	if text, ok := event.Text(); ok {
		fields = append(fields, wildcard.Field{Key: wildcard.TextKey, Value: text})
	}
	return fields
}
