package deadletters

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/topics"
	"hubbub/internal/transactions"
)

const (
	maxBatchRecords  = 5000
	maxBatchBytes    = 16 << 20
	maxNamedRefusals = 20
	writeTimeout     = 30 * time.Second
)

var ownHeaders = []string{topics.HeaderCause, topics.HeaderTopic, topics.HeaderPartition, topics.HeaderOffset}

// Settle implements Place. A retry writes the record to its topic again, as it was.
func (t Topic) Settle(ctx context.Context, action Action, ids []string) (int, error) {
	w, err := t.newWriter(ctx)
	if err != nil {
		return 0, err
	}
	defer w.client.Close()

	unseen := map[string]bool{}
	for _, id := range ids {
		unseen[id] = true
	}
	var refusals []error
	refuse := func(id string, why error) {
		if len(refusals) < maxNamedRefusals {
			refusals = append(refusals, fmt.Errorf("letter %s %w", id, why))
		}
	}
	staleMarks, err := t.eachOpen(ctx, func(letter *kgo.Record) error {
		id := letterID(letter)
		if ids != nil && !unseen[id] {
			return nil
		}
		delete(unseen, id)
		if action == Retry {
			record, err := t.original(letter)
			if err != nil {
				refuse(id, err)
				return nil
			}
			w.retry(record)
		}
		return w.mark(ctx, markKey(letter), []byte(action))
	})
	for key := range staleMarks {
		if err == nil {
			err = w.mark(ctx, key, nil)
		}
	}
	if err == nil {
		err = w.flush(ctx)
	}
	if err != nil {
		return w.settled, err
	}
	for _, id := range slices.Sorted(maps.Keys(unseen)) {
		refuse(id, errors.New("does not exist, or is settled already"))
	}
	return w.settled, errors.Join(refusals...)
}

// original gives the record as it was before it was set aside.
func (t Topic) original(letter *kgo.Record) (*kgo.Record, error) {
	if header(letter, topics.HeaderTruncated) != "" {
		return nil, errors.New("was too large to be kept whole, and can only be discarded")
	}
	names, topic := t.Cluster.Topics, header(letter, topics.HeaderTopic)
	if topic == names.MessageLoop {
		// Such a letter holds the message without the loop's envelope.
		topic = names.Messages
	}
	isInput := func(spec topics.Spec) bool {
		return spec.Name == topic && !spec.Compacted && topic != names.DeadLetters
	}
	if !slices.ContainsFunc(names.Specs(), isInput) {
		return nil, fmt.Errorf("comes from topic %.250q, which is no input of this Hubbub; check --topic-prefix and --messages-topic", topic)
	}
	record := &kgo.Record{Topic: topic, Value: letter.Value}
	if len(letter.Key) > 0 {
		record.Key = letter.Key
	}
	record.Headers = slices.DeleteFunc(letter.Headers, func(h kgo.RecordHeader) bool { return slices.Contains(ownHeaders, h.Key) })
	return record, nil
}

// writer sends retried records and their marks in batches.
type writer struct {
	client        *kgo.Client
	marksTopic    string
	transactional bool
	seals         transactions.Seals

	retries, marks []*kgo.Record
	bytes          int
	settled        int
}

func (t Topic) newWriter(ctx context.Context) (*writer, error) {
	w := &writer{marksTopic: t.Cluster.Topics.Settled, transactional: !t.Cluster.Embedded}
	options := []kgo.Opt{kgo.RecordDeliveryTimeout(writeTimeout), kgo.AllowIdempotentProduceCancellation()}
	if w.transactional {
		options = []kgo.Opt{kgo.RecordDeliveryTimeout(writeTimeout), kgo.TransactionalID(t.Cluster.Topics.Group("dead-letters")), kgo.TransactionTimeout(transactions.Timeout)}
	}
	var err error
	if w.client, err = t.Cluster.Client(options...); err != nil {
		return nil, err
	}
	// This fences any other such command before the marks are read, so no letter is retried twice.
	if w.seals, err = t.Cluster.Seals(ctx, w.client); err == nil {
		err = w.seals.TakeOver(ctx, w.client)
	}
	if err != nil {
		w.client.Close()
		return nil, fmt.Errorf("cannot write to Kafka at %s: %w", t.Cluster, err)
	}
	return w, nil
}

func (w *writer) retry(record *kgo.Record) {
	w.retries, w.bytes = append(w.retries, record), w.bytes+len(record.Key)+len(record.Value)
}

func (w *writer) mark(ctx context.Context, key string, value []byte) error {
	w.marks = append(w.marks, &kgo.Record{Topic: w.marksTopic, Key: []byte(key), Value: value})
	if len(w.marks) < maxBatchRecords && w.bytes < maxBatchBytes {
		return nil
	}
	return w.flush(ctx)
}

// flush writes the marks last: without a transaction, a crash then repeats a retry and loses none.
func (w *writer) flush(ctx context.Context) (err error) {
	if len(w.marks) == 0 {
		return nil
	}
	if w.transactional {
		err = w.client.BeginTransaction()
	}
	for _, records := range [][]*kgo.Record{w.retries, w.marks} {
		if err == nil {
			err = w.client.ProduceSync(ctx, records...).FirstErr()
		}
	}
	if w.transactional {
		// An interrupted command still ends its transaction, which would hold up the topic's readers.
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		if err == nil {
			err = w.seals.Commit(ending, w.client)
		} else {
			err = errors.Join(err, w.client.EndTransaction(ending, kgo.TryAbort))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot settle the letters: %w", err)
	}
	for _, mark := range w.marks {
		if mark.Value != nil {
			w.settled++
		}
	}
	w.retries, w.marks, w.bytes = nil, nil, 0
	return nil
}
