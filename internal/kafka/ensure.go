package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/topics"
)

const (
	clusterPartitions = 6
	// One process gains nothing from more, and the embedded broker syncs each to disk.
	embeddedPartitions = 2
	maxReplicas        = 3
)

// ErrTopicSettings marks an existing topic that would lose state. Retrying does not help.
var ErrTopicSettings = errors.New("wrong topic settings")

// EnsureTopics creates those of the topics that are missing, and refuses a
// table topic that deletes by age. Topics that ACLs hide are another role's concern.
func (c *Cluster) EnsureTopics(ctx context.Context, specs ...topics.Spec) error {
	client, err := c.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)

	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	metadata, err := describeTopics(ctx, client, names...)
	if err != nil {
		return c.Unreachable(err)
	}
	partitions, hidden := map[string]int32{}, map[string]bool{}
	for _, topic := range metadata.Topics {
		partitions[*topic.Topic], hidden[*topic.Topic] = int32(len(topic.Partitions)), topic.ErrorCode == kerr.TopicAuthorizationFailed.Code
	}
	var tables, created []string
	for _, spec := range specs {
		if partitions[spec.Name] > 0 && spec.Compacted {
			tables = append(tables, spec.Name)
		}
		if partitions[spec.Name] > 0 || hidden[spec.Name] {
			continue
		}
		partitions[spec.Name] = c.partitionsFor(spec, partitions[spec.Partner])
		err := c.create(ctx, admin, spec, partitions[spec.Name], len(metadata.Brokers))
		if spec.Optional && (errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.PolicyViolation)) {
			continue
		}
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return fmt.Errorf("topic %s does not exist at %s, and %s lacks the ACL Create on it", spec.Name, c, c.principal())
		} else if err != nil {
			return fmt.Errorf("creating topic %s at %s: %w", spec.Name, c, err)
		}
		created = append(created, spec.Name)
	}
	if err := awaitLeaders(ctx, admin, created); err != nil {
		return err
	}
	return checkCompacted(ctx, client, tables)
}

// awaitLeaders waits out the moment that a broker needs to take up a new topic.
func awaitLeaders(ctx context.Context, admin *kadm.Client, names []string) error {
	if len(names) == 0 {
		return nil
	}
	for deadline := time.Now().Add(probeTimeout); ; time.Sleep(50 * time.Millisecond) {
		ends, err := admin.ListEndOffsets(ctx, names...)
		if err = cmp.Or(err, ends.Error()); err == nil {
			return nil
		}
		if !kerr.IsRetriable(err) || time.Now().After(deadline) {
			return fmt.Errorf("waiting for the topics' leaders: %w", err)
		}
	}
}

func (c *Cluster) partitionsFor(spec topics.Spec, ofPartner int32) int32 {
	switch {
	case spec.Ordered:
		return 1
	case ofPartner > 0:
		return ofPartner
	case c.Partitions > 0:
		return c.Partitions
	case c.Embedded:
		return embeddedPartitions
	default:
		return clusterPartitions
	}
}

func (c *Cluster) create(ctx context.Context, admin *kadm.Client, spec topics.Spec, partitions int32, brokers int) error {
	replicas := int16(min(brokers, maxReplicas))
	config := map[string]*string{}
	for key, value := range spec.Config() {
		config[key] = new(value)
	}
	if c.Embedded {
		// Package embedded applies retention itself.
		delete(config, "retention.ms")
		delete(config, "segment.bytes")
	}
	if replicas == maxReplicas {
		config["min.insync.replicas"] = new("2")
	}
	_, err := admin.CreateTopic(ctx, partitions, replicas, config, spec.Name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

// checkCompacted passes over the topics whose settings we may not read.
func checkCompacted(ctx context.Context, client *kgo.Client, tables []string) error {
	if len(tables) == 0 {
		return nil
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, table := range tables {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: table})
	}
	described, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("reading the topics' settings: %w", err)
	}
	for _, topic := range described.Resources {
		for _, config := range topic.Configs {
			if config.Name == "cleanup.policy" && config.Value != nil && strings.Contains(*config.Value, "delete") {
				return fmt.Errorf("%w: %s holds state but has cleanup.policy=%s; set it to compact", ErrTopicSettings, topic.ResourceName, *config.Value)
			}
		}
	}
	return nil
}
