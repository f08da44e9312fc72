package relay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/mailbox"
)

// defaultLimit is Kafka's default max.message.bytes, for topics whose settings we may not read.
const defaultLimit = 1<<20 + 12

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// CheckTopic refuses a name that Kafka does not allow.
func CheckTopic(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return fmt.Errorf("%.300q cannot name a topic: use 1 to 249 ASCII letters, digits, '.', '_' and '-'", name)
	}
	return nil
}

// topicLimits knows the largest batch that each topic takes, so that an
// oversized row is parked without a failed transaction.
type topicLimits struct {
	admin  *kadm.Client
	limits sync.Map
}

func (t *topicLimits) known(topic string) int32 {
	if limit, ok := t.limits.Load(topic); ok {
		return limit.(int32)
	}
	return defaultLimit
}

// limit creates a missing topic, with the broker's defaults.
func (t *topicLimits) limit(ctx context.Context, topic string) (int32, error) {
	if limit, ok := t.limits.Load(topic); ok {
		return limit.(int32), nil
	}
	if err := CheckTopic(topic); err != nil {
		return 0, &refusal{topic, err}
	}
	settings, err := t.ensure(ctx, topic, -1, nil)
	if err != nil {
		return 0, err
	}
	limit := int32(defaultLimit)
	if set, err := strconv.Atoi(settings["max.message.bytes"]); err == nil {
		// franz-go takes no limit below 512.
		limit = int32(min(max(set, 512), mailbox.MaxRowBytes))
	}
	t.limits.Store(topic, limit)
	return limit, nil
}

// ensure gives the topic's settings, or none if we are not allowed to read them.
func (t *topicLimits) ensure(ctx context.Context, topic string, partitions int32, config map[string]*string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	for {
		described, err := t.admin.DescribeTopicConfigs(ctx, topic)
		if err == nil && len(described) == 1 {
			if err = described[0].Err; err == nil {
				settings := map[string]string{}
				for _, setting := range described[0].Configs {
					settings[setting.Key] = setting.MaybeValue()
				}
				return settings, nil
			}
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			_, err = t.admin.CreateTopic(ctx, partitions, -1, config, topic)
			if (err == nil || errors.Is(err, kerr.TopicAlreadyExists)) && mailbox.Sleep(ctx, topicPause) {
				continue
			}
		} else if errors.Is(err, kerr.TopicAuthorizationFailed) {
			return nil, nil
		}
		if isVerdict(err) {
			return nil, &refusal{topic, err}
		}
		return nil, fmt.Errorf("preparing the topic %s: %w", topic, errors.Join(err, ctx.Err()))
	}
}

// wireSize is at least the size of a batch that holds only this record.
func wireSize(record *kgo.Record) int {
	const batchOverhead, headerOverhead = 128, 8
	size := batchOverhead + len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += headerOverhead + len(header.Key) + len(header.Value)
	}
	return size
}
