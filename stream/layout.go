package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// layout describes the topics that a graph reads.
type layout kadm.TopicDetails

func (l layout) partitions(topic string) int { return len(l[topic].Partitions) }

// partitionFor places a key as Java's default partitioner does.
func partitionFor(key string, partitions int) int32 {
	record := keyHolders.Get().(*kgo.Record)
	defer keyHolders.Put(record)
	record.Key = append(record.Key[:0], key...)
	return int32(murmur2.Partition(record, partitions))
}

// The partitioner wants a whole record, whose key must not be nil.
var keyHolders = sync.Pool{New: func() any { return &kgo.Record{Key: []byte{}} }}

// For records with a key this partitioner has no state, so it can be shared.
var murmur2 = kgo.StickyKeyPartitioner(nil).ForTopic("")

// prepareTopics creates the group's own topics, and checks that a key has the
// same partition number in all topics that are processed together.
func (r *runner) prepareTopics(ctx context.Context, admin *kadm.Client) (layout, error) {
	own := map[string]map[string]*string{}
	if loop := r.graph.LoopStream(); loop != nil {
		own[loop.Topic()] = nil
	}
	together := slices.Concat(r.inputs(), r.graph.JointTables().Topics())
	if r.TableTopic != "" {
		own[r.TableTopic] = map[string]*string{"cleanup.policy": new("compact")}
		together = append(together, r.TableTopic)
	}
	all := slices.Concat(together, r.graph.LookupTables().Topics())

	for {
		metadata, err := admin.Metadata(ctx, all...)
		if err != nil {
			return nil, fmt.Errorf("describing the topics: %w", err)
		}
		topics := layout(metadata.Topics)
		missing := slices.IndexFunc(all, func(topic string) bool { return topics.partitions(topic) == 0 })
		if missing < 0 {
			return topics, topics.checkCopartitioned(together)
		}
		topic := all[missing]
		config, isOwn := own[topic]
		if !isOwn {
			return nil, fmt.Errorf("topic %s: %w", topic, topics[topic].Err)
		}
		_, err = admin.CreateTopic(ctx, int32(topics.partitions(all[0])), -1, config, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return nil, fmt.Errorf("creating topic %s: %w", topic, err)
		}
		// A new topic takes a moment to show in the metadata.
		sleep(ctx, retryDelay/5)
	}
}

func (l layout) checkCopartitioned(topics []string) error {
	for _, topic := range topics {
		if l.partitions(topic) != l.partitions(topics[0]) {
			return permanentError{fmt.Errorf("topic %s has %d partitions and %s has %d, but they must have as many",
				topics[0], l.partitions(topics[0]), topic, l.partitions(topic))}
		}
	}
	return nil
}
