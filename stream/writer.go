package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"hubbub/internal/transactions"
)

// Producing waits while this much is on its way.
const (
	maxBufferedRecords = 20_000
	maxBufferedBytes   = 64 << 20
)

// writer sends batches to Kafka.
//
// It does not use franz-go's GroupTransactSession, which commits no offsets for a
// batch without input. Such a batch (see Batch.Hold) would escape the fencing.
type writer struct {
	client        *kgo.Client
	transactional bool
	// Since KIP-890 the broker adds the group to a transaction by itself.
	addsGroupItself bool
	seals           transactions.Seals
	// open says that records have been sent since the last commit, and decided that they may be committed.
	open, decided bool
	// now dates the records of one step, as reading the clock for each costs too much.
	now     time.Time
	failure atomic.Pointer[error]
	// answered is the promise for produce, and recycled that for produceCopy.
	answered, recycled promise
}

type promise = func(*kgo.Record, error)

var spareRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

// position is an offset to commit.
type position struct {
	topicPartition
	offset int64
	note   string
}

func (m *member) newWriter(ctx context.Context, clientOptions []kgo.Opt) (*writer, error) {
	w := &writer{transactional: !m.AtLeastOnce}
	w.answered = func(record *kgo.Record, err error) {
		if err != nil {
			w.failure.CompareAndSwap(nil, new(fmt.Errorf("writing to %s: %w", record.Topic, err)))
		}
	}
	w.recycled = func(record *kgo.Record, err error) {
		w.answered(record, err)
		*record = kgo.Record{}
		spareRecords.Put(record)
	}
	options := slices.Concat(clientOptions, []kgo.Opt{
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(m.partitioner)),
		kgo.MaxBufferedRecords(maxBufferedRecords), kgo.MaxBufferedBytes(maxBufferedBytes),
	})
	if w.transactional {
		var err error
		if w.addsGroupItself, err = transactions.HasVersion2(ctx, m.client); err != nil {
			return nil, err
		}
		if w.seals, err = transactions.FindSeals(ctx, m.client, m.SealTopic); err != nil {
			return nil, err
		}
		timeout := max(m.SessionTimeout, minTransactionTimeout)
		if w.seals.InUse() {
			timeout = max(timeout, transactions.Timeout)
		}
		options = append(options, kgo.TransactionalID(m.transactionalID(m.Instance)), kgo.TransactionTimeout(timeout))
		if !w.addsGroupItself {
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
			options = append(options, kgo.MaxVersions(versions))
		}
	}
	var err error
	if w.client, err = kgo.NewClient(options...); err != nil {
		return nil, permanentError{err}
	}
	if err := w.seals.TakeOver(ctx, w.client); err != nil {
		w.client.Close()
		return nil, fmt.Errorf("registering as producer %s: %w", m.transactionalID(m.Instance), err)
	}
	return w, nil
}

// partitioner keeps table writes in the partition that made them, wherever the
// input's producer put the key.
func (m *member) partitioner(topic string) func(*kgo.Record, int) int {
	if topic == m.TableTopic {
		return func(record *kgo.Record, _ int) int { return int(record.Partition) }
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic).Partition
}

// produce sends a record, in a transaction that it begins if need be.
func (w *writer) produce(ctx context.Context, record *kgo.Record, answered promise) {
	if !w.open && w.transactional {
		w.answered(record, w.client.BeginTransaction())
	}
	if record.Timestamp.IsZero() {
		record.Timestamp = w.now
	}
	w.open = true
	w.client.Produce(ctx, record, answered)
}

func (w *writer) produceCopy(ctx context.Context, record kgo.Record, recycled promise) {
	spare := spareRecords.Get().(*kgo.Record)
	*spare = record
	w.produce(ctx, spare, recycled)
}

// flush waits for all answers. After an error the writer must not be used again.
func (w *writer) flush(ctx context.Context) error {
	err := w.client.Flush(ctx)
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return err
}

// commit adds the offsets to what has been flushed.
func (w *writer) commit(ctx context.Context, s *session, positions []position) (err error) {
	if !w.transactional || !w.open {
		err = w.commitOffsets(ctx, s, positions)
	} else if err = w.addOffsets(ctx, s, positions); err == nil {
		err = w.seals.Commit(ctx, w.client)
		w.decided = err != nil
	}
	w.open = w.open && err != nil
	return err
}

// close aborts an undecided transaction, which would hold up readers.
func (w *writer) close() {
	if w.open && w.transactional && !w.decided {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		if w.client.AbortBufferedRecords(ctx) == nil {
			_ = w.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	w.client.Close()
}
