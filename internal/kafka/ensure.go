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
// table topic that deletes by age.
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
	metadata, err := admin.Metadata(ctx, names...)
	if err != nil {
		return fmt.Errorf("cannot reach Kafka at %s: %w", c, err)
	}
	partitions := map[string]int32{}
	var tables, created []string
	for _, spec := range specs {
		if found := len(metadata.Topics[spec.Name].Partitions); found > 0 {
			partitions[spec.Name] = int32(found)
			if spec.Compacted {
				tables = append(tables, spec.Name)
			}
			continue
		}
		partitions[spec.Name] = c.partitionsFor(spec, partitions[spec.Partner])
		if err := c.create(ctx, admin, spec, partitions[spec.Name], len(metadata.Brokers)); err != nil {
			return fmt.Errorf("creating topic %s at %s: %w", spec.Name, c, err)
		}
		created = append(created, spec.Name)
	}
	if err := awaitLeaders(ctx, admin, created); err != nil {
		return err
	}
	return checkCompacted(ctx, admin, tables)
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

func checkCompacted(ctx context.Context, admin *kadm.Client, tables []string) error {
	described, err := admin.DescribeTopicConfigs(ctx, tables...)
	if err != nil {
		return fmt.Errorf("reading the topics' settings: %w", err)
	}
	for _, topic := range described {
		for _, config := range topic.Configs {
			if config.Key == "cleanup.policy" && strings.Contains(config.MaybeValue(), "delete") {
				return fmt.Errorf("%w: %s holds state but has cleanup.policy=%s; set it to compact",
					ErrTopicSettings, topic.Name, config.MaybeValue())
			}
		}
	}
	return nil
}
