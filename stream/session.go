package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// session processes one assignment. Whatever goes wrong ends it, so nothing in
// it ever has to be rolled back.
type session struct {
	*member
	consumer   *kgo.Client
	memberID   string
	generation int32

	partitionCount int // of the input topics, not just ours
	partitions     []*Partition
	byID           map[int32]*Partition
	tables         *tables
	outputs        outputs
	commitFailed   bool
}

func (s *session) run(ctx context.Context, assigned map[string][]int32) (err error) {
	ids, err := s.partitionsOf(assigned)
	if err != nil {
		return err
	}
	if err := s.takeOver(ctx, ids); err != nil {
		return err
	}
	s.tables = newTables(s.member)
	defer func() { err = errors.Join(err, s.tables.close()) }()
	if err := s.tables.restore(ctx, s.partitions); err != nil {
		return err
	}

	s.processing.Store(true)
	defer s.processing.Store(false)
	s.Observer.Running(true)
	defer s.Observer.Running(false)
	return runGoka(ctx, s, s.work)
}

// takeOver waits until no former owner can commit any more, and reads where it stopped.
//
// A former owner has either sent its offsets, and then the stable fetch waits for
// the end of its transaction; or it has not, and then its generation is refused.
func (s *session) takeOver(ctx context.Context, ids []int32) error {
	committed, err := stableOffsets(ctx, s.admin, s.group)
	if err != nil {
		return err
	}
	starts, err := listOffsets(ctx, s.admin.ListStartOffsets, s.inputs()...)
	if err != nil {
		return err
	}
	s.partitionCount = s.topics.partitions(s.inputs()[0])
	s.byID = map[int32]*Partition{}
	for _, id := range ids {
		p := newPartition(s, id)
		for _, topic := range s.inputs() {
			offset, found := committed.Lookup(topic, id)
			p.next[topic] = max(offset.At, starts[topicPartition{topic, id}])
			p.moved = p.moved || !found || p.next[topic] != offset.At
			if offset.Metadata != "" {
				p.note = offset.Metadata
			}
		}
		s.partitions = append(s.partitions, p)
		s.byID[id] = p
	}
	return nil
}

func stableOffsets(ctx context.Context, admin *kadm.Client, group string) (kadm.OffsetResponses, error) {
	for {
		offsets, err := fetchOffsets(kadm.RequireStable(ctx), admin, group)
		if !errors.Is(err, kerr.UnstableOffsetCommit) || !sleep(ctx, retryDelay/10) {
			return offsets, err
		}
	}
}

// work is the processing loop. process runs goka's callbacks on some records.
func (s *session) work(ctx context.Context, process func(inputs) error) error {
	for hold := true; ; {
		var polled inputs
		if !hold {
			var err error
			if polled, err = s.poll(ctx); err != nil {
				return err
			}
		}
		batch := &Batch{Partitions: s.partitions, Records: polled.count()}
		if s.BeforeBatch != nil {
			if err := s.BeforeBatch(ctx, batch); err != nil {
				return err
			}
		}
		hold = batch.held
		if err := process(polled); err != nil {
			return err
		}
		// Once ctx has ended goka ignores failures, so the batch may have holes.
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.commit(ctx, batch.Records); err != nil {
			return err
		}
		if err := s.stopping.Err(); err != nil {
			return err
		}
	}
}

// inputs holds a batch's records by their origin.
type inputs map[topicPartition][]*kgo.Record

func (in inputs) count() (n int) {
	for _, records := range in {
		n += len(records)
	}
	return n
}

// poll takes what has arrived. Positions move past transaction markers too, so
// that a group that has processed everything shows no lag.
func (s *session) poll(ctx context.Context) (inputs, error) {
	idle, cancel := context.WithTimeout(ctx, idleInterval)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	fetches := s.consumer.PollRecords(idle, s.batchLimit)
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, idle.Err()) {
			return nil, fmt.Errorf("reading %s: %w", failure.Topic, failure.Err)
		}
	}
	polled := inputs{}
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if n := len(fetched.Records); n > 0 {
			p := s.byID[fetched.Partition]
			p.next[fetched.Topic], p.moved = fetched.Records[n-1].Offset+1, true
			origin := topicPartition{fetched.Topic, fetched.Partition}
			polled[origin] = appendData(polled[origin], fetched.Records)
		}
	})
	return polled, nil
}

// commit ends a batch. A crash before Kafka has it repeats the batch; a crash
// after that leaves the disk behind its topic, which the next restore mends.
func (s *session) commit(ctx context.Context, inputs int) error {
	if err := s.flushSums(); err != nil {
		return permanentError{err}
	}
	var tableWrites []*kgo.Record
	var positions []position
	for _, p := range s.partitions {
		tableWrites = p.appendTableWrites(tableWrites)
	}
	outputs := s.outputs.take()
	written := len(outputs) + len(tableWrites)
	for _, p := range s.partitions {
		// Any write carries offsets, moved or not: they are what fences a former owner.
		if p.moved || written > 0 {
			positions = p.appendPositions(positions)
		}
	}

	began := time.Now()
	if err := s.writer.commit(ctx, s, outputs, tableWrites, positions); err != nil {
		s.commitFailed = true
		s.batchLimit = max(s.batchLimit/2, min(minBatchRecords, s.MaxBatch))
		if s.AtLeastOnce && written > 0 {
			s.Observer.Repeating()
		}
		return fmt.Errorf("committing: %w", err)
	}
	s.commits++
	if inputs+written > 0 {
		s.batchLimit = min(2*s.batchLimit, s.MaxBatch)
		s.Observer.Committed(Commit{Inputs: inputs, Outputs: written, Emitted: countByTopic(outputs), Took: time.Since(began)})
	}

	for _, p := range s.partitions {
		if err := p.committed(); err != nil {
			return err
		}
	}
	return s.tables.err()
}

func countByTopic(records []*kgo.Record) map[string]int {
	counts, start := map[string]int{}, 0
	for i, record := range records {
		if i+1 == len(records) || records[i+1].Topic != record.Topic {
			counts[record.Topic] += i + 1 - start
			start = i + 1
		}
	}
	return counts
}
