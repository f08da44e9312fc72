//go:build system

package systemtest

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"hubbub/internal/kafka"
	"hubbub/internal/testkit"
	"hubbub/internal/topics"
)

// cluster is Apache Kafka with Hubbub's topics, and with a proxy before each broker.
type cluster struct {
	brokers []*testkit.ApacheKafka
	proxies []*testkit.Proxy
	proxied []string
	// kafka is the way around the proxies.
	kafka *testkit.Kafka
}

// startCluster takes how long a dead broker keeps its partitions.
func startCluster(t *testing.T, size int, brokerTimeout time.Duration) *cluster {
	testkit.NeedJava(t)
	c := &cluster{kafka: &testkit.Kafka{Cluster: &kafka.Cluster{Topics: topics.WithPrefix(topics.DefaultPrefix), Partitions: 4}}}
	var err error
	c.brokers, err = testkit.StartApacheCluster(size, func(b *testkit.ApacheKafka) {
		behind := testkit.FreeAddress()
		proxy := testkit.StartProxy(t, behind)
		b.AddListener("PROXIED", "PLAINTEXT", behind, proxy.Address)
		b.JVMOptions = testkit.QuickJVM
		b.Properties["broker.session.timeout.ms"], b.Properties["broker.heartbeat.interval.ms"] = fmt.Sprint(brokerTimeout.Milliseconds()), "500"
		c.proxies, c.proxied, c.kafka.Brokers = append(c.proxies, proxy), append(c.proxied, proxy.Address), append(c.kafka.Brokers, b.Address)
	})
	require.NoError(t, err)
	for _, b := range c.brokers {
		t.Cleanup(b.Stop)
	}
	c.awaitBrokers(t)
	require.NoError(t, c.kafka.EnsureTopics(t.Context(), c.kafka.Topics.Specs()...))
	return c
}

// awaitBrokers waits until all brokers are there, and hold all that they should.
func (c *cluster) awaitBrokers(t *testing.T) {
	client, err := c.kafka.Client()
	require.NoError(t, err)
	defer client.Close()
	testkit.Eventually(t, func() error {
		metadata, err := kadm.NewClient(client).Metadata(t.Context())
		if err == nil && len(metadata.Brokers) < len(c.brokers) {
			err = fmt.Errorf("%d brokers are up", len(metadata.Brokers))
		}
		metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("%s has a replica that lags", p.Topic)
			}
		})
		return err
	})
}
