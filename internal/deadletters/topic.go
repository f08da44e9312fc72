package deadletters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/stream"
)

// Topic is the Place that is Hubbub's dead-letter topic. Kafka cannot remove a
// single record, so a mark in another topic says that a letter is settled.
type Topic struct{ Cluster *kafka.Cluster }

// List implements Place.
func (t Topic) List(ctx context.Context, visit func(Letter) error) error {
	_, err := t.eachOpen(ctx, func(record *kgo.Record) error {
		origin := header(record, topics.HeaderTopic)
		if offset := header(record, topics.HeaderOffset); offset != "" {
			origin += "/" + header(record, topics.HeaderPartition) + "@" + offset
		}
		return visit(Letter{
			ID: letterID(record), Time: record.Timestamp.UTC(), Origin: origin,
			Key: string(record.Key), Cause: header(record, topics.HeaderCause), Value: record.Value,
		})
	})
	return err
}

// eachOpen visits the letters that are not settled, and gives the marks whose letters are gone.
func (t Topic) eachOpen(ctx context.Context, visit func(*kgo.Record) error) (staleMarks map[string]bool, err error) {
	marks := map[string]bool{}
	err = t.scan(ctx, t.Cluster.Topics.Settled, func(mark *kgo.Record) error {
		if marks[string(mark.Key)] = true; mark.Value == nil {
			delete(marks, string(mark.Key))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return marks, t.scan(ctx, t.Cluster.Topics.DeadLetters, func(letter *kgo.Record) error {
		if key := markKey(letter); marks[key] {
			delete(marks, key)
			return nil
		}
		return visit(letter)
	})
}

// scan stops at the topic's present end, or a retry would meet its own failures again.
func (t Topic) scan(ctx context.Context, topic string, visit func(*kgo.Record) error) error {
	client, err := t.Cluster.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("cannot read topic %s at %s: %w", topic, t.Cluster, err)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	tail, err := stream.NewTail(stream.TailOptions{Kafka: t.Cluster.Options(), Topics: []string{topic}, Apply: func(records []*kgo.Record) {
		for _, record := range records {
			if failure == nil && record.Offset < ends[topic][record.Partition].Offset {
				failure = visit(record)
			}
		}
		if failure != nil {
			stop()
		}
	}})
	if err != nil {
		return err
	}
	var reading sync.WaitGroup
	reading.Go(func() { _ = tail.Run(ctx) })
	err = tail.Sync(ctx)
	stop()
	reading.Wait()
	return cmp.Or(failure, err)
}

// letterID is the offset. Only a topic that someone else has created has further partitions.
func letterID(letter *kgo.Record) string {
	if letter.Partition > 0 {
		return fmt.Sprintf("%d.%d", letter.Partition, letter.Offset)
	}
	return strconv.FormatInt(letter.Offset, 10)
}

// markKey has the time too, as a topic that is made again reuses its offsets.
func markKey(letter *kgo.Record) string {
	return letterID(letter) + "@" + strconv.FormatInt(letter.Timestamp.UnixMilli(), 10)
}

// header takes the last of that name, as ours follow the record's own.
func header(letter *kgo.Record, name string) string {
	for _, h := range slices.Backward(letter.Headers) {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
