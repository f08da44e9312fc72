package relay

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

	"hubbub/internal/transactions"
)

const (
	// kafkaTimeout bounds each step.
	kafkaTimeout = 30 * time.Second
	stopGrace    = 3 * time.Second
	// topicPause gives brokers time to learn of a new topic.
	topicPause = 50 * time.Millisecond
)

type producer struct {
	client        *kgo.Client
	topics        *topicLimits
	transactional bool
	seals         transactions.Seals
	// checkpoints is the topic whose refusals are no row's fault.
	checkpoints string
}

// refusal is Kafka's verdict on the records themselves, as opposed to an outage.
type refusal struct {
	topic string
	cause error
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the topic %s refuses the record: %v", r.topic, r.cause)
}

func isVerdict(err error) bool {
	return slices.ContainsFunc([]error{kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTopicException},
		func(verdict error) bool { return errors.Is(err, verdict) })
}

func (r *relay) connect(ctx context.Context, identity string) (*producer, error) {
	p := &producer{topics: &topicLimits{}, transactional: !r.AtLeastOnce, checkpoints: r.CheckpointTopic}
	options := slices.Concat(r.Kafka, []kgo.Opt{
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(batchRows + 1),
		kgo.ProducerBatchMaxBytesFn(p.topics.known),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.MetadataMinAge(100 * time.Millisecond),
		// A transaction often begins while the broker still writes the last one's markers.
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
	})
	if p.transactional {
		options = append(options, kgo.TransactionalID(r.TransactionalPrefix+identity), kgo.TransactionTimeout(transactions.Timeout))
	}
	var err error
	if p.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	p.topics.admin = kadm.NewClient(p.client)
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if err := p.client.Ping(ctx); err != nil {
		p.client.Close()
		return nil, fmt.Errorf("cannot reach Kafka: %w", err)
	}
	return p, nil
}

// fence returns once every earlier producer's transaction has ended, and no further one can commit.
func (p *producer) fence(ctx context.Context, sealTopic string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if p.seals, err = transactions.FindSeals(ctx, p.client, sealTopic); err == nil {
		err = p.seals.TakeOver(ctx, p.client)
	}
	if err != nil {
		return fmt.Errorf("taking over the transactional id: %w", err)
	}
	return nil
}

// publish returns nil only if Kafka has all the records. After an error the producer must be closed.
func (p *producer) publish(ctx context.Context, records []*kgo.Record) error {
	// An open transaction would hold up the topic's readers, so a clean stop lets it end.
	ctx, stop := withGrace(ctx)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	if p.transactional {
		if err := p.client.BeginTransaction(); err != nil {
			return fmt.Errorf("beginning a Kafka transaction: %w", err)
		}
	}
	var mu sync.Mutex
	var failure error
	note := func(record *kgo.Record, err error) {
		if err == nil {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if isVerdict(err) && record.Topic != p.checkpoints {
			failure = &refusal{record.Topic, err}
		} else if failure == nil {
			failure = fmt.Errorf("writing to %s: %w", record.Topic, err)
		}
	}
	for _, record := range records {
		p.client.Produce(ctx, record, note)
	}
	if err := p.client.Flush(ctx); err != nil {
		return fmt.Errorf("waiting for Kafka: %w", err)
	}
	mu.Lock()
	err := failure
	mu.Unlock()
	if !p.transactional {
		return err
	}
	if err != nil {
		// If this fails too, the next producer aborts.
		_ = p.client.EndTransaction(ctx, kgo.TryAbort)
		return err
	}
	if err := p.seals.Commit(ctx, p.client); err != nil {
		return fmt.Errorf("committing to Kafka: %w", err)
	}
	return nil
}

func (p *producer) close() { p.client.Close() }

// withGrace gives a context that ends a little later than parent.
func withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(stopGrace, cancel) })
	return ctx, func() { stop(); cancel() }
}
