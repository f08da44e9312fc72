package processors

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/stream"
)

// The keys of the rules topic.
const (
	currentKey = "current"
	// An instance that may not count keeps saying here which rules it has.
	wantedKey = "wanted"

	wantedEvery = 15 * time.Second
	wantedFor   = 3 * wantedEvery
)

// generation is one count of all messages under one set of rules.
type generation struct {
	// number is one more than the offset of the record that began it, so that two
	// writers can never begin the same one. It is 0 before the first.
	number int64
	rules  string
}

// Generations follows the rules topic, and begins recounts.
type Generations struct {
	cluster *kafka.Cluster
	client  *kgo.Client
	tail    *stream.Tail

	mu       sync.Mutex
	current  generation
	changed  chan struct{} // closed when current is replaced
	wanted   string
	wantedAt time.Time
}

// NewGenerations prepares the reader. It answers only while it is Run.
func NewGenerations(cluster *kafka.Cluster, log *slog.Logger) (*Generations, error) {
	g := &Generations{cluster: cluster, changed: make(chan struct{})}
	var err error
	if g.client, err = cluster.Client(kgo.RecordDeliveryTimeout(time.Minute)); err != nil {
		return nil, err
	}
	g.tail, err = stream.NewTail(stream.TailOptions{
		Kafka: cluster.Options(), Topics: []string{cluster.Topics.Rules}, Apply: g.apply, Logger: log,
	})
	if err != nil {
		g.client.Close()
		return nil, err
	}
	return g, nil
}

// Run follows the topic until ctx ends.
func (g *Generations) Run(ctx context.Context) error {
	defer g.client.Close()
	return g.tail.Run(ctx)
}

func (g *Generations) apply(records []*kgo.Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, record := range records {
		switch string(record.Key) {
		case currentKey:
			g.current, g.wanted = generation{record.Offset + 1, string(record.Value)}, ""
			close(g.changed)
			g.changed = make(chan struct{})
		case wantedKey:
			g.wanted, g.wantedAt = string(record.Value), record.Timestamp
		}
	}
}

// latest gives the newest generation, and a channel that closes when it no longer is.
func (g *Generations) latest(ctx context.Context) (generation, <-chan struct{}, error) {
	if err := g.tail.Sync(ctx); err != nil {
		return generation{}, nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current, g.changed, nil
}

func (g *Generations) write(ctx context.Context, key, rules string) error {
	record := &kgo.Record{Topic: g.cluster.Topics.Rules, Key: []byte(key), Value: []byte(rules)}
	if err := g.client.ProduceSync(ctx, record).FirstErr(); err != nil {
		return fmt.Errorf("writing to %s at %s: %w", record.Topic, g.cluster, err)
	}
	return nil
}

// Recount begins a new generation, and gives its rules as text. Without rules it
// takes those of an instance that is waiting for a recount, or else the present ones.
func (g *Generations) Recount(ctx context.Context, rules *Rules) (string, error) {
	current, _, err := g.latest(ctx)
	if err != nil {
		return "", err
	}
	chosen := current.rules
	g.mu.Lock()
	if g.wanted != "" && time.Since(g.wantedAt) < wantedFor {
		chosen = g.wanted
	}
	g.mu.Unlock()
	if rules != nil {
		chosen = rules.String()
	}
	if chosen == "" {
		return "", errors.New("nothing has been counted yet; start hubbub run first")
	}
	return chosen, g.write(ctx, currentKey, chosen)
}
