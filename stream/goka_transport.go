package stream

import (
	"errors"
	"hash"
	"slices"
	"sync"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"
	"github.com/twmb/franz-go/pkg/kgo"
)

// transportOptions cut goka off from Kafka and the disk.
//
// The session restores tables before goka starts, and goka is told that their
// topics are empty. Its own recovery never ends on a trailing transaction marker.
func transportOptions(s *session) []goka.ProcessorOption {
	return []goka.ProcessorOption{
		goka.WithTopicManagerBuilder(func([]string) (goka.TopicManager, error) { return gokaTopics{topics: s.topics}, nil }),
		goka.WithConsumerSaramaBuilder(func([]string, string) (sarama.Consumer, error) { return silentConsumer{}, nil }),
		goka.WithProducerBuilder(func([]string, string, func() hash.Hash32) (goka.Producer, error) { return newGokaProducer(s), nil }),
		goka.WithStorageBuilder(func(topic string, partition int32) (storage.Storage, error) {
			return newGokaStorage(s, topic, partition), nil
		}),
	}
}

type gokaTopics struct {
	goka.TopicManager
	topics layout
}

func (t gokaTopics) Partitions(topic string) ([]int32, error) {
	return slices.Sorted(slices.Values(t.topics[topic].Partitions.Numbers())), nil
}

func (gokaTopics) EnsureTableExists(string, int) error           { return nil }
func (gokaTopics) EnsureStreamExists(string, int) error          { return nil }
func (gokaTopics) GetOffset(string, int32, int64) (int64, error) { return 0, nil }
func (gokaTopics) Close() error                                  { return nil }

type silentConsumer struct{ sarama.Consumer }

func (silentConsumer) HighWaterMarks() map[string]map[int32]int64 { return nil }
func (silentConsumer) Close() error                               { return nil }

func (silentConsumer) ConsumePartition(string, int32, int64) (sarama.PartitionConsumer, error) {
	return &silentPartition{messages: make(chan *sarama.ConsumerMessage), errors: make(chan *sarama.ConsumerError)}, nil
}

type silentPartition struct {
	sarama.PartitionConsumer
	messages chan *sarama.ConsumerMessage
	errors   chan *sarama.ConsumerError
	closing  sync.Once
}

func (p *silentPartition) Messages() <-chan *sarama.ConsumerMessage { return p.messages }
func (p *silentPartition) Errors() <-chan *sarama.ConsumerError     { return p.errors }

func (p *silentPartition) AsyncClose() {
	p.closing.Do(func() {
		close(p.messages)
		close(p.errors)
	})
}

// gokaProducer adds records to the open batch, and reports success at once: if
// they fail, so does the whole batch.
type gokaProducer struct {
	outputs    *outputs
	tableTopic string // by goka's name for it
	sent       *goka.Promise
}

func newGokaProducer(s *session) *gokaProducer {
	_, finish := goka.NewPromiseWithFinisher()
	producer := &gokaProducer{outputs: &s.outputs, sent: finish(nil, nil)}
	if table := s.graph.GroupTable(); table != nil {
		producer.tableTopic = table.Topic()
	}
	return producer
}

func (p *gokaProducer) Emit(topic, key string, value []byte) *goka.Promise {
	return p.EmitWithHeaders(topic, key, value, nil)
}

func (p *gokaProducer) EmitWithHeaders(topic, key string, value []byte, headers goka.Headers) *goka.Promise {
	var recordHeaders []kgo.RecordHeader
	for name, value := range headers {
		recordHeaders = append(recordHeaders, kgo.RecordHeader{Key: name, Value: value})
	}
	if topic == p.tableTopic {
		// The store has this write too, and knows which one of a key was the last.
		p.outputs.setTableHeaders(key, recordHeaders)
	} else {
		p.outputs.add(&kgo.Record{Topic: topic, Key: []byte(key), Value: value, Headers: recordHeaders})
	}
	return p.sent
}

func (p *gokaProducer) Close() error { return nil }

// gokaStorage lends goka the session's stores.
type gokaStorage struct {
	storeFor func(key string) *store
}

func newGokaStorage(s *session, topic string, partition int32) gokaStorage {
	if slices.Contains(s.graph.LookupTables().Topics(), topic) {
		// goka has picked the partition with its own hash.
		return gokaStorage{func(key string) *store {
			return s.tables.stores[topicPartition{topic, partitionFor(key, s.topics.partitions(topic))}]
		}}
	}
	if table := s.graph.GroupTable(); table != nil && topic == table.Topic() {
		topic = s.TableTopic
	}
	only := s.tables.stores[topicPartition{topic, partition}]
	return gokaStorage{func(string) *store { return only }}
}

func (g gokaStorage) Get(key string) ([]byte, error) { return g.storeFor(key).get(key) }

func (g gokaStorage) Has(key string) (bool, error) {
	value, err := g.Get(key)
	return value != nil, err
}

func (g gokaStorage) Set(key string, value []byte) error {
	g.storeFor(key).stage(key, value)
	return nil
}

func (g gokaStorage) Delete(key string) error { return g.Set(key, nil) }

func (gokaStorage) Open() error                             { return nil }
func (gokaStorage) Close() error                            { return nil }
func (gokaStorage) MarkRecovered() error                    { return nil }
func (gokaStorage) SetOffset(int64) error                   { return nil }
func (gokaStorage) GetOffset(fallback int64) (int64, error) { return fallback, nil }

// Only Processor.VisitAll iterates, and Run hands out no Processor.
func (gokaStorage) Iterator() (storage.Iterator, error) { return nil, errors.ErrUnsupported }

func (g gokaStorage) IteratorWithRange(_, _ []byte) (storage.Iterator, error) { return g.Iterator() }
