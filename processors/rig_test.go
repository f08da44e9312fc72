package processors

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/testkit"
	"hubbub/schemas"
	"hubbub/stream"
	"hubbub/text"
)

var (
	simpleRules = Rules{Text: text.Config{Tokenizer: "simple"}}
	noon        = time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour)
)

type wordCounts = map[string]int64

// rig runs the counting graphs on a broker with several partitions.
type rig struct {
	t           *testing.T
	kafka       *testkit.Kafka
	log         *slog.Logger
	registryURL string
	encoder     *schemas.Encoder
	generations *Generations
	dir         string
	now         func() time.Time
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, kafka: testkit.FakeKafka(t), registryURL: testkit.RegistryURL(t), dir: t.TempDir()}
	r.log = slog.New(slog.NewTextHandler(t.Output(), nil))
	var err error
	r.encoder, err = schemas.NewRegistry(r.registryURL).Encoder(t.Context(), r.kafka.Topics.Messages)
	require.NoError(t, err)
	r.generations, err = NewGenerations(r.kafka.Cluster, r.log)
	require.NoError(t, err)
	r.background(r.generations.Run)
	return r
}

func (r *rig) background(task func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(r.t, task(ctx)) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *rig) pipeline(rules Rules) *Pipeline {
	pipeline, err := NewPipeline(Config{
		Cluster: r.kafka.Cluster, Registry: schemas.NewRegistry(r.registryURL), Generations: r.generations, Rules: rules,
		Stream:  stream.Options{Kafka: r.kafka.Options(), StateDir: r.dir, Instance: "a", Logger: r.log},
		Metrics: prometheus.NewRegistry(), Log: r.log, now: r.now,
	})
	require.NoError(r.t, err)
	return pipeline
}

func (r *rig) start(rules Rules) (stop func()) {
	pipeline := r.pipeline(rules)
	stop = r.background(pipeline.Run)
	testkit.Eventually(r.t, pipeline.Ready)
	return stop
}

// post gives version number `edit` of a public message that was sent at noon.
func post(id string, edit int, text string) schemas.Message {
	return schemas.Message{
		ID: id, RoomID: "r1", RoomName: "general", RoomKind: schemas.RoomPublic, User: "writer", Text: text,
		SentAt: noon, UpdatedAt: noon.Add(time.Duration(edit) * time.Second),
	}
}

func deletion(id string) schemas.Message { return schemas.Message{ID: id, Deleted: true} }

func (r *rig) record(message schemas.Message) *kgo.Record {
	value, err := r.encoder.Encode(message)
	require.NoError(r.t, err)
	return &kgo.Record{Topic: r.kafka.Topics.Messages, Key: []byte(cmp.Or(message.ID, message.RoomName)), Value: value}
}

func (r *rig) send(messages ...schemas.Message) {
	var records []*kgo.Record
	for _, message := range messages {
		records = append(records, r.record(message))
	}
	r.kafka.Produce(r.t, records...)
}

// table drains the pipeline, and reads a count topic.
func (r *rig) table(topic string) wordCounts {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), testkit.Patience)
	defer cancel()
	require.NoError(r.t, r.generations.Drain(ctx))
	table := wordCounts{}
	for _, record := range r.kafka.Records(r.t, topic) {
		count, err := schemas.DecodeCount(record.Value)
		require.NoError(r.t, err)
		if table[string(record.Key)] = count; record.Value == nil {
			delete(table, string(record.Key))
		}
	}
	return table
}

func (r *rig) words() wordCounts {
	r.t.Helper()
	return r.table(r.kafka.Topics.Words)
}

func headerOf(record *kgo.Record, name string) string {
	for _, header := range record.Headers {
		if header.Key == name {
			return string(header.Value)
		}
	}
	return ""
}
