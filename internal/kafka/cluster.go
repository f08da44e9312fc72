// Package kafka holds the settings that every Kafka client of Hubbub shares.
package kafka

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/topics"
)

const (
	// DefaultAddress is where the embedded broker listens, and where commands look for it.
	DefaultAddress = "127.0.0.1:9092"
	// EmbeddedClusterID is how clients recognise the embedded broker.
	EmbeddedClusterID = "hubbub-embedded"

	probeTimeout = 10 * time.Second
)

// Flags say how to reach a Hubbub's Kafka.
type Flags struct {
	Brokers       []string `help:"Kafka brokers. Without them: the embedded broker of a local hubbub run." placeholder:"HOST:PORT"`
	TopicPrefix   string   `help:"Start of every topic and group name." default:"hubbub"`
	MessagesTopic string   `help:"Topic of chat messages (default: PREFIX.messages)." placeholder:"TOPIC"`
}

// Kafka's own limit is 249; the rest is room for our suffixes.
var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,200}$`)

// Cluster describes the cluster without dialling it.
func (f Flags) Cluster() (*Cluster, error) {
	cluster := &Cluster{Brokers: f.Brokers, Topics: topics.WithPrefix(f.TopicPrefix)}
	if len(f.Brokers) == 0 {
		cluster.Brokers = []string{DefaultAddress}
	}
	if f.MessagesTopic != "" {
		cluster.Topics.Messages = f.MessagesTopic
	}
	for _, name := range []string{f.TopicPrefix, cluster.Topics.Messages} {
		if !topicName.MatchString(name) {
			return nil, fmt.Errorf("%q cannot name a topic: use 1 to 200 ASCII letters, digits, '.', '_' and '-'", name)
		}
	}
	return cluster, nil
}

// Connect describes the cluster and makes sure that it answers.
func (f Flags) Connect(ctx context.Context) (*Cluster, error) {
	cluster, err := f.Cluster()
	if err != nil {
		return nil, err
	}
	if cluster.Embedded, err = cluster.Probe(ctx); err != nil {
		return nil, fmt.Errorf("%w; start hubbub run, or name your cluster with --brokers", err)
	}
	return cluster, nil
}

// Cluster is the Kafka that one Hubbub lives on.
type Cluster struct {
	Brokers []string
	Topics  topics.Names
	// Embedded brokers lose transactions when they die, so none may be used there.
	Embedded bool
	// Partitions is how many a new topic gets; 0 picks a default.
	Partitions int32
}

// Options gives the client settings, followed by extra. franz-go's defaults
// already wait for all replicas and partition keys by murmur2, as Java does.
func (c *Cluster) Options(extra ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("hubbub"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerBatchMaxBytes(topics.MaxRecordBytes),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}, extra...)
}

// Client makes a client with Options.
func (c *Cluster) Client(extra ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(c.Options(extra...)...)
	if err != nil {
		return nil, fmt.Errorf("setting up a client for Kafka at %s: %w", c, err)
	}
	return client, nil
}

// String gives the brokers' addresses.
func (c *Cluster) String() string { return strings.Join(c.Brokers, ",") }

// Probe dials the cluster, and tells whether it is an embedded broker.
func (c *Cluster) Probe(ctx context.Context) (embedded bool, err error) {
	client, err := c.Client(kgo.RequestRetries(len(c.Brokers)))
	if err != nil {
		return false, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err != nil {
		return false, fmt.Errorf("cannot reach Kafka at %s: %w", c, err)
	}
	return metadata.Cluster == EmbeddedClusterID, nil
}
