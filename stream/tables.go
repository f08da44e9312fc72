package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// tables holds a session's stores: the group's own, and those of joins and lookups.
type tables struct {
	*member
	stores map[topicPartition]*store

	following     sync.WaitGroup
	stopFollowing func()
}

func newTables(m *member) *tables {
	return &tables{member: m, stores: map[topicPartition]*store{}, stopFollowing: func() {}}
}

// restore brings every store up to its topic's end. Those that others write are
// then kept current until close.
func (t *tables) restore(ctx context.Context, partitions []*Partition) error {
	var own, foreign []topicPartition
	for _, p := range partitions {
		if t.TableTopic != "" {
			own = append(own, topicPartition{t.TableTopic, p.id})
		}
		for _, topic := range t.graph.JointTables().Topics() {
			foreign = append(foreign, topicPartition{topic, p.id})
		}
	}
	for _, topic := range t.graph.LookupTables().Topics() {
		for id := range t.topics.partitions(topic) {
			foreign = append(foreign, topicPartition{topic, int32(id)})
		}
	}

	ctx, t.stopFollowing = context.WithCancel(ctx)
	ownCtx, restored := context.WithCancel(ctx)
	err := t.follow(ownCtx, own)
	restored()
	t.following.Wait()
	if err != nil {
		return err
	}
	for _, p := range partitions {
		p.table = t.stores[topicPartition{t.TableTopic, p.id}]
	}
	return t.follow(ctx, foreign)
}

// follow opens the stores, feeds them until ctx ends, and returns once they have caught up.
func (t *tables) follow(ctx context.Context, origins []topicPartition) error {
	if len(origins) == 0 {
		return nil
	}
	var topics []string
	from := map[topicPartition]int64{}
	stores := map[topicPartition]*store{}
	for _, origin := range origins {
		if !slices.Contains(topics, origin.topic) {
			topics = append(topics, origin.topic)
		}
	}
	history, err := t.describeHistory(ctx, topics)
	if err != nil {
		return err
	}
	for _, origin := range origins {
		if stores[origin] != nil {
			continue
		}
		dir := filepath.Join(t.StateDir, t.group, fmt.Sprintf("%s-%d", origin.topic, origin.partition))
		fresh := checkpoint{TopicID: t.topics[origin.topic].ID, Next: history.starts[origin], AsOf: time.Now()}
		s, err := openStore(dir, origin, fresh, func(saved checkpoint) bool {
			return saved.TopicID == fresh.TopicID && history.continues(origin, saved)
		})
		if err != nil {
			return err
		}
		t.stores[origin], stores[origin], from[origin] = s, s, s.checkpoint.Next
	}

	tail, err := newTail(TailOptions{Kafka: t.Kafka, Topics: topics, Logger: t.Logger, Apply: func(records []*kgo.Record) {
		for _, record := range records {
			// A store keeps its error, and the session ends on it.
			_ = stores[topicPartition{record.Topic, record.Partition}].apply(record)
		}
	}}, from)
	if err != nil {
		return err
	}
	t.following.Go(func() { _ = tail.Run(ctx) })
	defer t.Observer.Restoring(0)
	if err := tail.sync(ctx, t.Observer.Restoring); err != nil {
		return fmt.Errorf("restoring %v: %w", topics, err)
	}
	for _, s := range stores {
		s.caughtUp()
	}
	return t.err()
}

// history says how far back the topics can still be replayed.
type history struct {
	starts, ends  map[topicPartition]int64
	tombstoneLife map[string]time.Duration
}

// continues tells whether replaying from the checkpoint gives the topic's state.
// It does not when a tombstone written since may have been compacted away.
func (h history) continues(origin topicPartition, saved checkpoint) bool {
	return h.starts[origin] <= saved.Next && saved.Next <= h.ends[origin] &&
		time.Since(saved.AsOf) < h.tombstoneLife[origin.topic]
}

func (t *tables) describeHistory(ctx context.Context, topics []string) (h history, err error) {
	if h.starts, err = listOffsets(ctx, t.admin.ListStartOffsets, topics...); err != nil {
		return h, err
	}
	if h.ends, err = listOffsets(ctx, t.admin.ListEndOffsets, topics...); err != nil {
		return h, err
	}
	described, err := t.admin.DescribeTopicConfigs(ctx, topics...)
	if err != nil {
		return h, fmt.Errorf("reading the settings of %v: %w", topics, err)
	}
	h.tombstoneLife = map[string]time.Duration{}
	for _, topic := range described {
		for _, config := range topic.Configs {
			if ms, err := strconv.ParseInt(config.MaybeValue(), 10, 64); err == nil && config.Key == "delete.retention.ms" {
				h.tombstoneLife[topic.Name] = time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
			}
		}
	}
	return h, nil
}

// trimCaches keeps the caches within their budget. The largest go first, as they make the largest files.
func (t *tables) trimCaches() error {
	var flushing errgroup.Group
	flushing.SetLimit(runtime.GOMAXPROCS(0))
	total := 0
	for _, s := range slices.SortedFunc(maps.Values(t.stores), func(a, b *store) int { return a.cacheSize() - b.cacheSize() }) {
		total += s.cacheSize()
		if evict := total > maxCacheBytes; evict || s.isSaveDue() {
			flushing.Go(func() error { return s.save(evict) })
		}
	}
	return cmp.Or(flushing.Wait(), t.err())
}

// err gives a fault of the disk, if any store has had one.
func (t *tables) err() (err error) {
	for _, s := range t.stores {
		err = cmp.Or(err, s.err())
	}
	return err
}

func (t *tables) close() (err error) {
	t.stopFollowing()
	t.following.Wait()
	for _, s := range t.stores {
		err = errors.Join(err, s.close())
	}
	return err
}
