package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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
	// finish ends when the session is to commit what it has, and return.
	finish context.Context

	partitionCount int // of the input topics, not just ours
	partitions     []*Partition
	byID           map[int32]*Partition
	tables         *tables
	outputs        outputs
	pending        pending
	polled         inputs // the open batch
	totals         map[string]*totals
	commitFailed   bool
}

func (s *session) run(ctx context.Context, assigned map[string][]int32) (err error) {
	ids, err := s.partitionsOf(assigned)
	if err != nil {
		return err
	}
	// One instance is enough for this.
	if s.writer.seals.InUse() && slices.Contains(ids, 0) {
		var ending sync.WaitGroup
		defer ending.Wait()
		lasting, stop := context.WithCancel(s.finish)
		defer stop()
		ending.Go(func() { s.endOrphans(lasting) })
	}
	if err := s.takeOver(s.finish, ids); err != nil {
		return err
	}
	s.tables = newTables(s.member)
	defer func() { err = errors.Join(err, s.tables.close()) }()
	if err := s.tables.restore(s.finish, s.partitions); err != nil {
		return err
	}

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
	sending, giveUp := context.WithCancel(ctx)
	defer giveUp()
	for hold := true; s.finish.Err() == nil || !s.pending.began.IsZero(); {
		if s.polled = nil; !hold {
			var err error
			if s.polled, err = s.poll(); err != nil {
				return err
			}
		}
		batch := &Batch{Partitions: s.partitions, Records: s.polled.count()}
		if s.pending.inputs += batch.Records; s.pending.began.IsZero() {
			s.pending.began, s.pending.emitted = time.Now(), map[string]int{}
		}
		if s.BeforeBatch != nil {
			if err := s.BeforeBatch(ctx, batch); err != nil {
				return err
			}
		}
		hold = batch.held
		if err := process(s.polled); err != nil {
			return err
		}
		// Once ctx has ended goka ignores failures, so the batch may have holes.
		if err := ctx.Err(); err != nil {
			return err
		}
		s.addUpTerms()
		if err := s.sendOutputs(sending, giveUp); err != nil {
			return err
		}
		if hold || batch.Records == 0 || s.finish.Err() != nil || !s.mayGrow() {
			if err := s.commit(ctx); err != nil {
				return err
			}
		}
	}
	return nil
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
func (s *session) poll() (inputs, error) {
	patience := idleInterval
	if !s.pending.began.IsZero() {
		patience = fetchPatience
	}
	idle, cancel := context.WithTimeout(s.finish, patience)
	defer cancel()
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
			p.ends[fetched.Topic] = fetched.LastStableOffset
			origin := topicPartition{fetched.Topic, fetched.Partition}
			polled[origin] = appendData(polled[origin], fetched.Records)
		}
	})
	return polled, nil
}
