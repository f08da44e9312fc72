package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// TailOptions configure a Tail.
type TailOptions struct {
	// Kafka says how to reach the cluster.
	Kafka  []kgo.Opt
	Topics []string
	// Apply gets the records, in order per partition and from one goroutine.
	Apply func([]*kgo.Record)
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// A Tail reads topics from their earliest offset and then follows them. It sees
// committed records only, and joins no consumer group.
type Tail struct {
	client *kgo.Client
	topics []string
	apply  func([]*kgo.Record)
	log    *slog.Logger
	fixed  bool // only the partitions in next are read
	ready  atomic.Bool

	mu    sync.Mutex
	next  map[topicPartition]int64
	moved chan struct{} // closed and replaced whenever next changes
}

type topicPartition struct {
	topic     string
	partition int32
}

// NewTail prepares a Tail. Run it, or its client is never released.
func NewTail(options TailOptions) (*Tail, error) {
	return newTail(options, nil)
}

// newTail reads just the partitions of from, if there are any, from those offsets.
func newTail(options TailOptions, from map[topicPartition]int64) (*Tail, error) {
	if len(options.Topics) == 0 || options.Apply == nil {
		return nil, errors.New("stream: a Tail needs Topics and Apply")
	}
	consume := kgo.ConsumeTopics(options.Topics...)
	next := map[topicPartition]int64{}
	if len(from) > 0 {
		offsets := map[string]map[int32]kgo.Offset{}
		for tp, offset := range from {
			if offsets[tp.topic] == nil {
				offsets[tp.topic] = map[int32]kgo.Offset{}
			}
			offsets[tp.topic][tp.partition] = kgo.NewOffset().At(offset)
			next[tp] = offset
		}
		consume = kgo.ConsumePartitions(offsets)
	}
	client, err := kgo.NewClient(slices.Concat(smallFetches(), options.Kafka, readCommitted(), []kgo.Opt{consume})...)
	if err != nil {
		return nil, fmt.Errorf("stream: %w", err)
	}
	return &Tail{
		client: client,
		topics: options.Topics,
		apply:  options.Apply,
		log:    cmp.Or(options.Logger, slog.Default()),
		fixed:  len(from) > 0,
		next:   next,
		moved:  make(chan struct{}),
	}, nil
}

func smallFetches() []kgo.Opt {
	return []kgo.Opt{kgo.FetchMaxBytes(maxFetchBytes), kgo.FetchMaxPartitionBytes(maxFetchPartitionBytes)}
}

// readCommitted keeps transaction markers, as only they show that a reader has
// reached the end of a partition that a transaction wrote last.
func readCommitted() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	}
}

// appendData leaves out the transaction markers.
func appendData(data, records []*kgo.Record) []*kgo.Record {
	data = slices.Grow(data, len(records))
	for _, record := range records {
		if !record.Attrs.IsControl() {
			data = append(data, record)
		}
	}
	return data
}

// Run reads until ctx ends, through any outage, and then returns nil.
func (t *Tail) Run(ctx context.Context) error {
	defer t.client.Close()
	var firstSync sync.WaitGroup
	defer firstSync.Wait()
	firstSync.Go(func() {
		for ctx.Err() == nil && t.Sync(ctx) != nil {
			sleep(ctx, retryDelay)
		}
	})

	for {
		fetches := t.client.PollRecords(ctx, maxBatchRecords)
		if ctx.Err() != nil {
			return nil
		}
		var records []*kgo.Record
		reached := map[topicPartition]int64{}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			records = appendData(records, p.Records)
			if n := len(p.Records); n > 0 {
				reached[topicPartition{p.Topic, p.Partition}] = p.Records[n-1].Offset + 1
			}
		})
		if len(records) > 0 {
			t.apply(records)
		}
		t.advance(reached)
		if failed := fetches.Errors(); len(failed) > 0 {
			t.log.Warn("cannot read a topic; retrying", "topic", failed[0].Topic, "error", failed[0].Err)
			sleep(ctx, retryDelay)
		}
	}
}

func (t *Tail) advance(reached map[topicPartition]int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tp, offset := range reached {
		t.next[tp] = max(t.next[tp], offset)
	}
	close(t.moved)
	t.moved = make(chan struct{})
}

// Ready tells whether the Tail has once caught up with its topics.
func (t *Tail) Ready() bool { return t.ready.Load() }

// Sync returns when Apply has seen all that was written before the call. A
// transaction that is open now is waited for.
func (t *Tail) Sync(ctx context.Context) error { return t.sync(ctx, func(int64) {}) }

func (t *Tail) sync(ctx context.Context, report func(lag int64)) error {
	ends, err := t.ends(ctx)
	if err != nil {
		return err
	}
	for {
		lag, moved := t.behind(ends)
		if report(lag); lag == 0 {
			t.ready.Store(true)
			return nil
		}
		select {
		case <-moved:
		case <-time.After(retryDelay):
			if err := t.skipDeleted(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Position gives the sum of the offsets that Apply has passed.
func (t *Tail) Position() (sum int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, next := range t.next {
		sum += next
	}
	return sum
}

// Lag gives the number of offsets that Apply has yet to pass.
func (t *Tail) Lag(ctx context.Context) (int64, error) {
	ends, err := t.ends(ctx)
	if err != nil {
		return 0, err
	}
	lag, _ := t.behind(ends)
	if lag > 0 {
		err = t.skipDeleted(ctx)
		lag, _ = t.behind(ends)
	}
	return lag, err
}

func (t *Tail) behind(ends map[topicPartition]int64) (lag int64, moved <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tp, end := range ends {
		if next, read := t.next[tp]; read || !t.fixed {
			lag += max(0, end-next)
		}
	}
	return lag, t.moved
}

// ends gives the high watermarks. The last stable offsets would hide a commit
// that lies behind another producer's open transaction.
func (t *Tail) ends(ctx context.Context) (map[topicPartition]int64, error) {
	return listOffsets(ctx, kadm.NewClient(t.client).ListEndOffsets, t.topics...)
}

// skipDeleted moves past what retention has removed, which no fetch will bring.
func (t *Tail) skipDeleted(ctx context.Context) error {
	starts, err := listOffsets(ctx, kadm.NewClient(t.client).ListStartOffsets, t.topics...)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for tp, start := range starts {
		if next, read := t.next[tp]; read || !t.fixed {
			t.next[tp] = max(next, start)
		}
	}
	return nil
}

type offsetLister func(context.Context, ...string) (kadm.ListedOffsets, error)

func listOffsets(ctx context.Context, list offsetLister, topics ...string) (map[topicPartition]int64, error) {
	listed, err := list(ctx, topics...)
	if err = cmp.Or(err, listed.Error()); err != nil {
		return nil, fmt.Errorf("listing the offsets of %v: %w", topics, err)
	}
	offsets := map[topicPartition]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[topicPartition{o.Topic, o.Partition}] = o.Offset })
	return offsets, nil
}
