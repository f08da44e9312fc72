package stream

import (
	"context"
	"fmt"
	"time"
)

const (
	// While more input is waiting, batches share a commit until one of these is reached.
	// The longer it is, the more writes of a key and terms of a sum become one record.
	maxCommitAge    = 1500 * time.Millisecond
	maxPendingBytes = 12 << 20

	commitTimeout = 30 * time.Second
)

// pending is what the batches since the last commit have done.
type pending struct {
	began  time.Time
	inputs int
	// emitted counts the outputs that have left for Kafka, by topic.
	emitted map[string]int
}

// mayGrow tells whether another batch should come before the commit. It waits
// for none: an idle stream commits each batch at once.
func (s *session) mayGrow() bool {
	var waiting int64
	size := 0
	for _, p := range s.partitions {
		if waiting += p.waiting(); p.table != nil {
			size += p.table.stagedSize()
		}
	}
	for _, t := range s.totals {
		size += t.table.size()
	}
	return waiting > 0 && size < maxPendingBytes && time.Since(s.pending.began) < s.commitAge
}

// sendOutputs starts a batch's records on their way. A failure shows at the commit.
// ctx must outlast the records, so giveUp ends it only if Kafka takes too long.
func (s *session) sendOutputs(ctx context.Context, giveUp func()) error {
	defer time.AfterFunc(commitTimeout, giveUp).Stop()
	s.writer.now = time.Now()
	records, start := s.outputs.take(), 0
	for i, record := range records {
		if i+1 == len(records) || records[i+1].Topic != record.Topic {
			s.pending.emitted[record.Topic] += i + 1 - start
			start = i + 1
		}
		s.writer.produce(ctx, record, s.writer.answered)
	}
	return ctx.Err()
}

// commit makes the pending batches final. A crash before Kafka has the offsets
// repeats them; a crash after that leaves the disk behind its topic, which the next restore mends.
func (s *session) commit(ctx context.Context) error {
	// A shutdown or rebalance waits for the outcome, and so need not guess it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	began := time.Now()
	tableWrites, err := s.write(ctx)
	if err != nil {
		// Perhaps the work was too slow for its transaction.
		s.batchLimit, s.commitAge = max(s.batchLimit/2, min(minBatchRecords, s.MaxBatch)), s.commitAge/2
		s.commitFailed = true
		return fmt.Errorf("committing: %w", err)
	}

	done := Commit{Inputs: s.pending.inputs, Outputs: tableWrites, Emitted: s.pending.emitted, Took: time.Since(began)}
	for _, count := range done.Emitted {
		done.Outputs += count
	}
	s.pending = pending{}
	if s.commits++; done.Inputs+done.Outputs > 0 {
		s.batchLimit, s.commitAge = min(2*s.batchLimit, s.MaxBatch), min(2*s.commitAge+time.Millisecond, maxCommitAge)
		s.Observer.Committed(done)
	}
	for _, p := range s.partitions {
		p.committed()
	}
	for _, t := range s.totals {
		t.table.reset()
	}
	return s.tables.trimCaches()
}

// write sends what is left: sums, table writes, and last the offsets.
func (s *session) write(ctx context.Context) (tableWrites int, err error) {
	if err := s.sendTotals(ctx); err != nil {
		return 0, err
	}
	if s.AtLeastOnce {
		// Each step is acknowledged before the next, so a crash repeats but never skips.
		if err := s.writer.flush(ctx); err != nil {
			return 0, err
		}
	}
	headers := s.outputs.takeTableHeaders()
	for _, p := range s.partitions {
		if p.table == nil {
			continue
		}
		tableWrites += p.sendTableWrites(ctx, headers)
	}
	if err := s.writer.flush(ctx); err != nil {
		return 0, err
	}
	var positions []position
	for _, p := range s.partitions {
		// Any write carries offsets, moved or not: they are what fences a former owner.
		if p.moved || s.writer.open {
			positions = p.appendPositions(positions)
		}
	}
	return tableWrites, s.writer.commit(ctx, s, positions)
}
