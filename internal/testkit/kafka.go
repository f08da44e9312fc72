package testkit

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/stream"
)

// Kafka is a cluster that has Hubbub's topics.
type Kafka struct {
	*kafka.Cluster
	// Fake lets a test inject faults. It is nil for Apache Kafka.
	Fake *kfake.Cluster
}

// FakeKafka starts an in-memory broker for this test alone.
func FakeKafka(t testing.TB, options ...kfake.Opt) *Kafka {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	k := withTopics(t, fake.ListenAddrs(), topics.DefaultPrefix)
	k.Fake = fake
	return k
}

var sharedBroker = sync.OnceValues(func() (*ApacheKafka, error) { return StartApacheKafka(QuickJVM...) })

// RealKafka gives topics under a fresh prefix on the test binary's one Apache Kafka.
func RealKafka(t testing.TB) *Kafka {
	t.Helper()
	k := EmptyRealKafka(t)
	return withTopics(t, k.Brokers, k.Topics.Prefix)
}

// EmptyRealKafka is RealKafka before any topic is created.
func EmptyRealKafka(t testing.TB) *Kafka {
	t.Helper()
	NeedJava(t)
	broker, err := sharedBroker()
	require.NoError(t, err)
	prefix := "t" + strings.ToLower(rand.Text()[:8])
	return &Kafka{Cluster: &kafka.Cluster{Brokers: []string{broker.Address}, Topics: topics.WithPrefix(prefix)}}
}

func withTopics(t testing.TB, brokers []string, prefix string) *Kafka {
	t.Helper()
	cluster := &kafka.Cluster{Brokers: brokers, Topics: topics.WithPrefix(prefix), Partitions: 4}
	require.NoError(t, cluster.EnsureTopics(t.Context(), cluster.Topics.Specs()...))
	return &Kafka{Cluster: cluster}
}

// Args are the flags that point a hubbub command at this cluster.
func (k *Kafka) Args() []string {
	return []string{"--brokers", k.String(), "--topic-prefix", k.Topics.Prefix}
}

// NewClient makes a client that is closed with the test.
func (k *Kafka) NewClient(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := k.Client(options...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// Produce writes the records and waits for their acknowledgement.
func (k *Kafka) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	client, err := k.Client()
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// Records gives all committed records that the topic holds now.
func (k *Kafka) Records(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	tail, err := stream.NewTail(stream.TailOptions{
		Kafka:  k.Options(),
		Topics: []string{topic},
		Apply:  func(batch []*kgo.Record) { records = append(records, batch...) },
	})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	var running sync.WaitGroup
	running.Go(func() { _ = tail.Run(ctx) })
	err = await(func() error { return tail.Sync(ctx) })
	cancel()
	running.Wait()
	require.NoError(t, err)
	return records
}
