package connectors

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/stream"
)

// readPatience is how long a read waits for the newest records before it makes do.
const readPatience = 3 * time.Second

// A table is the content of a compacted topic.
type table[V any] struct {
	*stream.Tail

	mu      sync.Mutex
	values  map[string]V
	changed chan struct{} // closed and replaced at every change
}

func newTable[V any](cluster *kafka.Cluster, topic string, log *slog.Logger, decode func([]byte, any) error) (*table[V], error) {
	t := &table[V]{values: map[string]V{}, changed: make(chan struct{})}
	var err error
	t.Tail, err = stream.NewTail(stream.TailOptions{Kafka: cluster.Options(), Topics: []string{topic}, Logger: log, Apply: func(records []*kgo.Record) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, record := range records {
			var value V
			switch {
			case record.Value == nil:
				delete(t.values, string(record.Key))
			case decode(record.Value, &value) != nil:
				log.Warn("skipping an unreadable record", "topic", topic, "offset", record.Offset)
			default:
				t.values[string(record.Key)] = value
			}
		}
		close(t.changed)
		t.changed = make(chan struct{})
	}})
	return t, err
}

func (t *table[V]) get(key string) (V, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, found := t.values[key]
	return value, found
}

func (t *table[V]) all() map[string]V {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.values)
}

// nextChange is asked for before reading, so that no change falls between.
func (t *table[V]) nextChange() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

var errNotLoaded = errors.New("the connectors have not been read from Kafka yet")

// refresh catches up if it can. In an outage the last known content is still worth showing.
func (t *table[V]) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	if t.Sync(ctx) != nil && !t.Ready() {
		return errNotLoaded
	}
	return nil
}

func sleep(ctx context.Context, pause time.Duration) (alive bool) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
