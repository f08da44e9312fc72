package stream

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

const commitTimeout = 30 * time.Second

// writer sends batches to Kafka.
//
// It does not use franz-go's GroupTransactSession, which commits no offsets for a
// batch without input. Such a batch (see Batch.Hold) would escape the fencing.
type writer struct {
	client        *kgo.Client
	transactional bool
	// Since KIP-890 the broker adds the group to a transaction by itself.
	addsGroupItself bool
}

// position is an offset to commit.
type position struct {
	topicPartition
	offset int64
	note   string
}

func (m *member) newWriter(ctx context.Context, clientOptions []kgo.Opt) (*writer, error) {
	w := &writer{transactional: !m.AtLeastOnce}
	options := slices.Concat(clientOptions, []kgo.Opt{
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(m.partitioner)),
		kgo.ManualFlushing(),
		// The batch is in memory already; a limit here could only fail it.
		kgo.MaxBufferedRecords(math.MaxInt32),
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

// commit writes one batch. After an error the writer must not be used again.
func (w *writer) commit(ctx context.Context, s *session, outputs, tableWrites []*kgo.Record, positions []position) error {
	// A shutdown or rebalance waits for the outcome, and so need not guess it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()

	if !w.transactional || len(outputs)+len(tableWrites) == 0 {
		// Each step is acknowledged before the next, so a crash repeats but never skips.
		if err := w.produce(ctx, outputs); err != nil {
			return err
		}
		if err := w.produce(ctx, tableWrites); err != nil {
			return err
		}
		return w.commitOffsets(ctx, s, positions)
	}

	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	if err := w.produce(ctx, append(outputs, tableWrites...)); err != nil {
		return err
	}
	if err := w.addOffsets(ctx, s, positions); err != nil {
		return err
	}
	return w.client.EndTransaction(ctx, kgo.TryCommit)
}

func (w *writer) produce(ctx context.Context, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	var failed sync.Once
	var failure error
	answered := func(record *kgo.Record, err error) {
		if err != nil {
			failed.Do(func() { failure = fmt.Errorf("writing to %s: %w", record.Topic, err) })
		}
	}
	for _, record := range records {
		w.client.Produce(ctx, record, answered)
	}
	if err := w.client.Flush(ctx); err != nil {
		return err
	}
	return failure
}
