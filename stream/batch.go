package stream

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Batch is what Options.BeforeBatch sees.
type Batch struct {
	// Partitions are all that this instance owns.
	Partitions []*Partition
	// Records is the number of input records about to be processed.
	Records int

	held bool
}

// Hold commits this batch and makes the next follow at once, without input. That
// lets a long job, such as a pass over the whole table, commit in steps before input goes on.
func (b *Batch) Hold() { b.held = true }

// Partition is one partition of a running graph. All that is done through it
// commits with the current batch. It is valid until the next rebalance, in
// BeforeBatch and in its own callbacks.
type Partition struct {
	id      int32
	session *session
	table   *store // nil without a Persist edge
	sums    map[sumsKey]*Sums

	next  map[string]int64 // per input topic
	note  string
	moved bool // next or note differ from what is committed

	ends map[string]int64 // per input topic, as far as fetches have shown

	// lastTableWrite is the offset that Kafka gave it.
	lastTableWrite atomic.Int64
}

func newPartition(s *session, id int32) *Partition {
	return &Partition{id: id, session: s, sums: map[sumsKey]*Sums{}, next: map[string]int64{}, ends: map[string]int64{}}
}

type sessionKey struct{}

// PartitionOf gives a callback's partition, or nil where [Run] is not what called it.
func PartitionOf(ctx goka.Context) *Partition {
	if s, ok := ctx.Context().Value(sessionKey{}).(*session); ok {
		return s.byID[ctx.Partition()]
	}
	return nil
}

// Headers gives those of a callback's record, without the map that goka builds for them.
func (p *Partition) Headers(ctx goka.Context) []kgo.RecordHeader {
	records, offset := p.session.polled[topicPartition{string(ctx.Topic()), p.id}], ctx.Offset()
	// Offsets have gaps only at markers and after compaction.
	at := int(offset - records[0].Offset)
	if at >= len(records) || records[at].Offset != offset {
		at, _ = slices.BinarySearchFunc(records, offset, func(r *kgo.Record, offset int64) int { return cmp.Compare(r.Offset, offset) })
	}
	return records[at].Headers
}

// ID is the partition's number.
func (p *Partition) ID() int32 { return p.id }

// Owns tells whether murmur2 assigns the key to this partition. Not all producers use it.
func (p *Partition) Owns(key string) bool {
	return partitionFor(key, p.session.partitionCount) == p.id
}

// Note gives the text last passed to SetNote, by whichever instance.
func (p *Partition) Note() string { return p.note }

// SetNote keeps up to 4,096 bytes of UTF-8 as the metadata of the partition's
// offsets: state that has no place in the table. Kafka forgets it with the offsets.
func (p *Partition) SetNote(note string) {
	p.moved = p.moved || note != p.note
	p.note = note
}

// Emit writes a record to the topic that it names.
func (p *Partition) Emit(record *kgo.Record) { p.session.outputs.add(record) }

// Scan calls visit, until it returns false, with the table's entries from a key
// on, in byte order and as of the last commit. The graph must have a table.
func (p *Partition) Scan(from string, visit func(key string, value []byte) bool) error {
	return p.table.scan(from, visit)
}

// Delete removes a key from the table. The graph must have one.
func (p *Partition) Delete(key string) { p.table.stage(key, nil) }

// waiting is the number of input offsets that are known to be ready.
func (p *Partition) waiting() (offsets int64) {
	for topic, end := range p.ends {
		offsets += max(0, end-p.next[topic])
	}
	return offsets
}

// sendTableWrites sends the last value of each key. No callback runs until the commit is over, so they are lent, not copied.
func (p *Partition) sendTableWrites(ctx context.Context, headers map[string][]kgo.RecordHeader) int {
	w := p.session.writer
	written := func(record *kgo.Record, err error) {
		p.lastTableWrite.Store(record.Offset)
		w.recycled(record, err)
	}
	for key, value := range p.table.staged.all() {
		w.produceCopy(ctx, kgo.Record{Topic: p.table.origin.topic, Partition: p.id, Key: key, Value: value, Headers: headers[string(key)]}, written)
	}
	return p.table.staged.count
}

func (p *Partition) appendPositions(positions []position) []position {
	for topic, offset := range p.next {
		positions = append(positions, position{topicPartition{topic, p.id}, offset, p.note})
	}
	return positions
}

// committed lets the local table take what Kafka now has.
func (p *Partition) committed() {
	clear(p.sums)
	if p.moved = false; p.table != nil && p.table.stagedSize() > 0 {
		p.table.commit(p.lastTableWrite.Load())
	}
}

// outputs gathers what the partitions' goroutines emit during a batch.
type outputs struct {
	mu           sync.Mutex
	records      []*kgo.Record
	tableHeaders map[string][]kgo.RecordHeader
}

func (o *outputs) add(record *kgo.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.records = append(o.records, record)
}

func (o *outputs) setTableHeaders(key string, headers []kgo.RecordHeader) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(headers) == 0 {
		delete(o.tableHeaders, key)
		return
	}
	if o.tableHeaders == nil {
		o.tableHeaders = map[string][]kgo.RecordHeader{}
	}
	o.tableHeaders[key] = headers
}

// take ends the batch.
func (o *outputs) take() []*kgo.Record {
	o.mu.Lock()
	defer o.mu.Unlock()
	records := o.records
	o.records = make([]*kgo.Record, 0, len(records))
	return records
}

func (o *outputs) takeTableHeaders() map[string][]kgo.RecordHeader {
	o.mu.Lock()
	defer o.mu.Unlock()
	headers := o.tableHeaders
	o.tableHeaders = nil
	return headers
}
