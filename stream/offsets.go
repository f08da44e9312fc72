package stream

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/transactions"
)

// commitOffsets commits positions outside a transaction.
func (w *writer) commitOffsets(ctx context.Context, s *session, positions []position) error {
	if len(positions) == 0 {
		return nil
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = s.group, s.memberID, s.generation
	for _, p := range positions {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{
			Topic: p.topic, TopicID: s.topics[p.topic].ID,
			Partitions: []kmsg.OffsetCommitRequestTopicPartition{
				{Partition: p.partition, Offset: p.offset, Metadata: &p.note, LeaderEpoch: -1},
			},
		})
	}
	response, err := request.RequestWith(ctx, w.client)
	if err != nil {
		return fmt.Errorf("sending offsets: %w", err)
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

// addOffsets makes positions a part of the open transaction.
func (w *writer) addOffsets(ctx context.Context, s *session, positions []position) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = s.group, s.memberID, s.generation
	request.TransactionalID = s.transactionalID(s.Instance)
	var err error
	if request.ProducerID, request.ProducerEpoch, err = w.client.ProducerID(ctx); err != nil {
		return err
	}
	for _, p := range positions {
		request.Topics = append(request.Topics, kmsg.TxnOffsetCommitRequestTopic{
			Topic: p.topic, TopicID: s.topics[p.topic].ID,
			Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{
				{Partition: p.partition, Offset: p.offset, Metadata: &p.note, LeaderEpoch: -1},
			},
		})
	}
	return transactions.WhileBusy(ctx, func() error { return w.sendTransactionalOffsets(ctx, request) })
}

func (w *writer) sendTransactionalOffsets(ctx context.Context, request *kmsg.TxnOffsetCommitRequest) error {
	if !w.addsGroupItself {
		add := kmsg.NewPtrAddOffsetsToTxnRequest()
		add.TransactionalID, add.Group = request.TransactionalID, request.Group
		add.ProducerID, add.ProducerEpoch = request.ProducerID, request.ProducerEpoch
		added, err := add.RequestWith(ctx, w.client)
		if err != nil {
			return fmt.Errorf("adding the group to the transaction: %w", err)
		}
		if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
			return err
		}
	}
	response, err := request.RequestWith(ctx, w.client)
	if err != nil {
		return fmt.Errorf("sending offsets: %w", err)
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}
