package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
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
	// open says that records have been sent since the last commit.
	open    bool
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
		if w.addsGroupItself, err = m.hasTransactionsV2(ctx); err != nil {
			return nil, err
		}
		options = append(options, kgo.TransactionalID(m.clientID()), kgo.TransactionTimeout(max(m.SessionTimeout, minTransactionTimeout)))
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
	// Taking the id now ends the transaction that this instance last left open.
	if _, _, err := w.client.ProducerID(ctx); err != nil {
		w.client.Close()
		return nil, fmt.Errorf("registering as producer %s: %w", m.clientID(), err)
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

func (m *member) hasTransactionsV2(ctx context.Context) (bool, error) {
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, m.client)
	if err != nil {
		return false, fmt.Errorf("asking for the broker's features: %w", err)
	}
	return slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}), nil
}

// produce sends a record, in a transaction that it begins if need be.
func (w *writer) produce(ctx context.Context, record *kgo.Record, answered promise) {
	if !w.open && w.transactional {
		w.answered(record, w.client.BeginTransaction())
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
		err = w.client.EndTransaction(ctx, kgo.TryCommit)
	}
	w.open = w.open && err != nil
	return err
}

// close aborts an open transaction, which would hold up readers until its time-out.
func (w *writer) close() {
	if w.open && w.transactional {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		if w.client.AbortBufferedRecords(ctx) == nil {
			_ = w.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	w.client.Close()
}
