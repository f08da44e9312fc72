package main

import (
	"context"
	"database/sql"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	"github.com/ThreeDotsLabs/watermill/message"

	"hubbub/outbox"
)

type hubbub struct{}

func (hubbub) prepare(ctx context.Context, j job) error {
	_, err := outbox.Open(ctx, j.db)
	return err
}

func (hubbub) add(ctx context.Context, _ job, tx *sql.Tx, payloads [][]byte) error {
	events := make([]outbox.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = outbox.Event{AggregateType: "order", AggregateID: strconv.Itoa(i), Type: "ORDER_CREATED", Payload: payload}
	}
	return outbox.Add(ctx, tx, events...)
}

func (hubbub) forward(ctx context.Context, j job) error {
	box, err := outbox.Open(ctx, j.db)
	if err != nil {
		return err
	}
	return box.Relay(ctx, outbox.RelayOptions{Kafka: j.cluster.Options(), Topic: j.cluster.Topics.Events, SealTopic: j.cluster.Topics.Seals})
}

// watermillPeer delivers at least once, with large batches and quick polls. Its Kafka settings are its own defaults.
type watermillPeer struct{}

const forwarderTopic = "outbox"

var watermillSchema = watermillsql.DefaultPostgreSQLSchema{SubscribeBatchSize: 1000}

func (watermillPeer) subscriber(j job) (*watermillsql.Subscriber, error) {
	return watermillsql.NewSubscriber(watermillsql.BeginnerFromStdSQL(j.db), watermillsql.SubscriberConfig{
		SchemaAdapter: watermillSchema, OffsetsAdapter: watermillsql.DefaultPostgreSQLOffsetsAdapter{}, PollInterval: 10 * time.Millisecond,
	}, nil)
}

func (w watermillPeer) prepare(_ context.Context, j job) error {
	subscriber, err := w.subscriber(j)
	if err != nil {
		return err
	}
	return subscriber.SubscribeInitialize(forwarderTopic)
}

func (watermillPeer) add(_ context.Context, j job, tx *sql.Tx, payloads [][]byte) error {
	table, err := watermillsql.NewPublisher(watermillsql.TxFromStdSQL(tx), watermillsql.PublisherConfig{SchemaAdapter: watermillSchema}, nil)
	if err != nil {
		return err
	}
	messages := make([]*message.Message, len(payloads))
	for i, payload := range payloads {
		messages[i] = message.NewMessage(watermill.NewUUID(), payload)
	}
	return forwarder.NewPublisher(table, forwarder.PublisherConfig{ForwarderTopic: forwarderTopic}).Publish(j.cluster.Topics.Events, messages...)
}

func (w watermillPeer) forward(ctx context.Context, j job) error {
	subscriber, err := w.subscriber(j)
	if err != nil {
		return err
	}
	publisher, err := kafka.NewPublisher(kafka.PublisherConfig{Brokers: j.cluster.Brokers, Marshaler: kafka.DefaultMarshaler{}}, nil)
	if err != nil {
		return err
	}
	forwarding, err := forwarder.NewForwarder(subscriber, publisher, watermill.NopLogger{}, forwarder.Config{ForwarderTopic: forwarderTopic})
	if err != nil {
		return err
	}
	return forwarding.Run(ctx)
}
