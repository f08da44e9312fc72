// Package transactions keeps Kafka's transactions whole when a broker crashes.
//
// A coordinator that dies with a commit in its own log alone, and is back before the
// cluster has replaced it, marks partitions as committed. Its replacement knows of no
// commit, and would abort the rest. So a commit that may have been asked for must never
// turn into an abort. A producer seals its transaction before it asks, by adding an empty
// topic to it, and whoever finds a sealed transaction open commits it.
package transactions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Timeout is when Kafka aborts a transaction, sealed or not. It outlasts the
// replacement of a broker, and then that of a producer.
const Timeout = time.Minute

// Seals is the topic that seals transactions. The zero value commits them unsealed.
type Seals struct{ topic string }

// FindSeals gives the zero value if the topic is missing or closed to the client, and on
// a cluster without version 2, where one epoch stands for many transactions.
func FindSeals(ctx context.Context, client *kgo.Client, topic string) (Seals, error) {
	if topic == "" {
		return Seals{}, nil
	}
	if v2, err := HasVersion2(ctx, client); err != nil || !v2 {
		return Seals{}, err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations, request.Topics = true, []kmsg.MetadataRequestTopic{{Topic: &topic}}
	metadata, err := request.RequestWith(ctx, client)
	if err != nil {
		return Seals{}, fmt.Errorf("describing topic %s: %w", topic, err)
	}
	if slices.ContainsFunc(metadata.Topics, isWritable) {
		return Seals{topic}, nil
	}
	return Seals{}, nil
}

func isWritable(topic kmsg.MetadataResponseTopic) bool {
	operations := kadm.DecodeACLOperations(topic.AuthorizedOperations)
	return len(topic.Partitions) > 0 && (len(operations) == 0 || slices.Contains(operations, kadm.OpWrite))
}

// HasVersion2 tells whether the cluster has the transactions of KIP-890, as Kafka 4 does.
func HasVersion2(ctx context.Context, client *kgo.Client) (bool, error) {
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err != nil {
		return false, fmt.Errorf("asking for the broker's features: %w", err)
	}
	return slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}), nil
}

// InUse tells whether transactions get sealed.
func (s Seals) InUse() bool { return s.topic != "" }

// Commit ends the producer's transaction, which must have a record, and all of them
// acknowledged. After an error the producer must be closed, and must not abort.
func (s Seals) Commit(ctx context.Context, producer *kgo.Client) error {
	if s.InUse() {
		if err := s.seal(ctx, producer); err != nil {
			return fmt.Errorf("sealing the transaction in %s: %w", s.topic, err)
		}
	}
	return producer.EndTransaction(ctx, kgo.TryCommit)
}

func (s Seals) seal(ctx context.Context, producer *kgo.Client) (err error) {
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.TransactionalID = idOf(producer)
	request.Topics = []kmsg.AddPartitionsToTxnRequestTopic{{Topic: s.topic, Partitions: []int32{0}}}
	if request.ProducerID, request.ProducerEpoch, err = producer.ProducerID(ctx); err != nil {
		return err
	}
	return WhileBusy(ctx, func() error {
		response, err := request.RequestWith(ctx, producer)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
		return err
	})
}

func idOf(producer *kgo.Client) string { return producer.OptValue(kgo.TransactionalID).(string) }

// WhileBusy repeats a request for as long as the coordinator is still writing down the one before.
func WhileBusy(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !errors.Is(err, kerr.ConcurrentTransactions) {
			return err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}
