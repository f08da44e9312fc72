// Package gateway replays the count topics to WebSockets and HTTP.
//
// Each topic is read once into a store. A hub keeps one feed for every view that
// has sockets, and a feed encodes each change once for all of them.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/schemas"
	"hubbub/stream"
)

const (
	defaultMaxSockets = 20_000
	// Requests get their turn between two steps of a large batch.
	recordsPerStep = 2000
	// A record takes some 200 bytes once decoded, and a count only a few on the wire.
	fetchBytes = 256 << 10
)

// Config says what a Gateway serves, and to whom.
type Config struct {
	Cluster *kafka.Cluster
	// Registry has the schemas of the exposed topics.
	Registry *schemas.Registry
	// Spell gives a typed word as the tokenizer would count it. The default only lowers its case.
	Spell func(typed string) string
	// ExposeTopics may be replayed beside the count topics.
	ExposeTopics []string
	// AllowedOrigins are the foreign web pages that may read; "*" means all.
	AllowedOrigins []string
	// MaxSockets limits the sockets on /consumer; 0 picks a default.
	MaxSockets int
	Metrics    prometheus.Registerer
	Log        *slog.Logger

	now func() time.Time
}

// Gateway serves the counts. It answers only while it is Run.
type Gateway struct {
	config  Config
	origins origins
	exposed []string
	store   *store
	hub     *hub
	metrics *metrics
	// Apart, the words need not wait for the far larger table of rooms, nor a moderator for either.
	words, rooms, moderation *stream.Tail
	producer                 *kgo.Client

	viewers, replays door
	running          context.Context
	stop             context.CancelFunc
}

// New checks the configuration, without dialling anything.
func New(config Config) (*Gateway, error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	if config.Spell == nil {
		config.Spell = strings.ToLower
	}
	if config.now == nil {
		config.now = time.Now
	}
	g := &Gateway{
		config: config, store: newStore(config.now),
		viewers: door{limit: cmp.Or(config.MaxSockets, defaultMaxSockets), hint: "(--max-sockets)"},
		replays: door{limit: maxReplays, hint: "on /topics"},
	}
	var err error
	if g.origins, err = parseOrigins(config.AllowedOrigins); err != nil {
		return nil, err
	}
	if g.exposed, err = exposedTopics(config); err != nil {
		return nil, err
	}
	topics := config.Cluster.Topics
	if g.words, err = g.newTail(map[string]applier{topics.Words: g.store.applyWord}); err != nil {
		return nil, err
	}
	if g.rooms, err = g.newTail(map[string]applier{topics.RoomWords: g.store.applyRoomWord, topics.Rooms: g.store.applyRoom}); err != nil {
		return nil, err
	}
	if g.moderation, err = g.newTail(map[string]applier{topics.Moderation: g.store.applyModeration}); err != nil {
		return nil, err
	}
	if g.producer, err = config.Cluster.Client(kgo.RecordDeliveryTimeout(kafkaTimeout), kgo.ProducerLinger(0)); err != nil {
		return nil, err
	}
	g.hub = newHub(g.store)
	g.metrics = newMetrics(g)
	g.running, g.stop = context.WithCancel(context.Background())
	return g, nil
}

type applier func(*kgo.Record) error

func (g *Gateway) newTail(appliers map[string]applier) (*stream.Tail, error) {
	options := stream.TailOptions{
		Kafka:  g.config.Cluster.Options(kgo.FetchMaxPartitionBytes(fetchBytes)),
		Apply:  func(records []*kgo.Record) { g.apply(appliers, records) },
		Logger: g.config.Log,
	}
	for topic := range appliers {
		options.Topics = append(options.Topics, topic)
	}
	return stream.NewTail(options)
}

func (g *Gateway) apply(appliers map[string]applier, records []*kgo.Record) {
	var skipped *kgo.Record
	var cause error
	for step := range slices.Chunk(records, recordsPerStep) {
		g.store.lock()
		for _, record := range step {
			if err := appliers[record.Topic](record); err != nil {
				skipped, cause = record, err
				g.metrics.skipped.Inc()
			}
		}
		g.store.unlock()
	}
	g.hub.notify()
	if skipped != nil {
		g.config.Log.Warn("the gateway skips a record that it cannot read",
			"topic", skipped.Topic, "partition", skipped.Partition, "offset", skipped.Offset, "error", cause)
	}
}

func (g *Gateway) tails() []*stream.Tail { return []*stream.Tail{g.words, g.rooms, g.moderation} }

// Run follows the topics until ctx ends, and then closes every socket.
func (g *Gateway) Run(ctx context.Context) error {
	defer g.producer.Close()
	var tasks sync.WaitGroup
	failures := make([]error, len(g.tails()))
	for i, tail := range g.tails() {
		tasks.Go(func() { failures[i] = tail.Run(ctx) })
	}
	g.hub.run(ctx)
	g.stop()
	g.viewers.closeAndWait()
	g.replays.closeAndWait()
	tasks.Wait()
	return errors.Join(failures...)
}

var errLoading = errors.New("still reading the count topics")

// Ready fails until the gateway has once caught up with its topics.
func (g *Gateway) Ready(context.Context) error {
	for _, tail := range g.tails() {
		if !tail.Ready() {
			return errLoading
		}
	}
	return nil
}

// Lag gives the number of offsets that do not show in the gateway's answers yet.
func (g *Gateway) Lag(ctx context.Context) (int64, error) {
	var total int64
	for _, tail := range g.tails() {
		lag, err := tail.Lag(ctx)
		if total += lag; err != nil {
			return total, err
		}
	}
	return total, nil
}

// Position gives the sum of the offsets that show in the gateway's answers.
func (g *Gateway) Position() int64 { return g.words.Position() + g.rooms.Position() }
