// Package kafka holds the settings that every Kafka client of Hubbub shares.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"hubbub/internal/certs"
	"hubbub/internal/topics"
	"hubbub/internal/transactions"
)

const (
	// DefaultAddress is where the embedded broker listens, and where commands look for it.
	DefaultAddress = "127.0.0.1:9092"
	// EmbeddedClusterID is how clients recognise the embedded broker.
	EmbeddedClusterID = "hubbub-embedded"

	probeTimeout = 10 * time.Second
)

// Cluster is the Kafka that one Hubbub lives on.
type Cluster struct {
	Brokers []string
	Topics  topics.Names
	// Embedded brokers lose transactions when they die, so none may be used there.
	Embedded bool
	// Partitions is how many a new topic gets; 0 picks a default.
	Partitions int32

	tls      *certs.Client
	sasl     sasl.Mechanism
	saslUser string
}

// Options gives the client settings, followed by extra. franz-go's defaults
// already wait for all replicas and partition keys by murmur2, as Java does.
func (c *Cluster) Options(extra ...kgo.Opt) []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("hubbub"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ProducerBatchMaxBytes(topics.MaxRecordBytes),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.DisableClientMetrics(),
	}
	if c.tls != nil {
		options = append(options, kgo.Dialer(c.tls.Dial))
	}
	if c.sasl != nil {
		options = append(options, kgo.SASL(c.sasl))
	}
	return append(options, extra...)
}

// Client makes a client with Options.
func (c *Cluster) Client(extra ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(c.Options(extra...)...)
	if err != nil {
		return nil, fmt.Errorf("setting up a client for Kafka at %s: %w", c, err)
	}
	return client, nil
}

// Seals gives the zero value on the embedded broker, which has no transactions to seal.
func (c *Cluster) Seals(ctx context.Context, client *kgo.Client) (transactions.Seals, error) {
	if c.Embedded {
		return transactions.Seals{}, nil
	}
	return transactions.FindSeals(ctx, client, c.Topics.Seals)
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
		return false, c.Unreachable(err)
	}
	return metadata.Cluster == EmbeddedClusterID, nil
}

// Unreachable words the failure of a request, with the address and with any certificate or login that is at fault.
func (c *Cluster) Unreachable(err error) error {
	if errors.Is(err, kerr.SaslAuthenticationFailed) {
		return fmt.Errorf("the brokers at %s refuse the password of %s: %w", c, c.principal(), err)
	}
	if c.tls != nil {
		err = c.tls.Explain(err)
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", c, err)
}
