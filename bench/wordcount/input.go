package main

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/testkit"
	"hubbub/internal/topics"
	"hubbub/schemas"
	"hubbub/text"
)

type table = map[string]int64

// input is a topic of messages, with the tables that they must give.
type input struct {
	topic    string
	messages int
	// simple is counted by a loop that shares no code with any engine.
	simple table
	// chat and rooms take their words from Hubbub's tokenizer, but nothing else.
	chat, rooms table
}

// load writes the chat to a new topic, over and over under fresh ids.
func (l *lab) load(ctx context.Context, messages int) (*input, error) {
	in := &input{topic: l.newName("input"), messages: messages, simple: table{}, chat: table{}, rooms: table{}}
	if err := l.cluster.EnsureTopics(ctx, topics.Spec{Name: in.topic, Retention: 24 * time.Hour}); err != nil {
		return nil, err
	}
	// Batches as a producer under load makes them.
	client, err := l.cluster.Client(kgo.ProducerBatchMaxBytes(1 << 20))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var failure kgo.FirstErrPromise
	for n := range messages {
		record, err := l.record(in.topic, n, l.chat[n%len(l.chat)])
		if err != nil {
			return nil, err
		}
		client.Produce(ctx, record, failure.Promise())
	}
	if err := failure.Err(); err != nil {
		return nil, err
	}
	if err := in.expect(l.chat, int64(messages/len(l.chat))); err != nil {
		return nil, err
	}
	return in, in.expect(l.chat[:messages%len(l.chat)], 1)
}

// record gives the message an id as random and as long as Rocket.Chat's.
func (l *lab) record(topic string, n int, message schemas.Message) (*kgo.Record, error) {
	hash := sha256.Sum256(fmt.Append(nil, n))
	message.ID = base64.RawURLEncoding.EncodeToString(hash[:])[:17]
	value, err := l.encoder.Encode(message)
	return &kgo.Record{Topic: topic, Key: []byte(message.ID), Value: value}, err
}

func (in *input) expect(messages []schemas.Message, times int64) error {
	tokenizer, err := text.New(text.Config{Tokenizer: "chat"})
	if err != nil || times == 0 {
		return err
	}
	var texts []string
	for _, m := range messages {
		texts = append(texts, m.Text)
		tokenizer.Words(tokenizer.Sanitize(m.Text), func(word string) {
			in.chat[word] += times
			in.rooms[schemas.RoomWord{RoomID: m.RoomID, Word: word}.Key()] += times
			if time.Since(m.SentAt) < schemas.MinuteRetention {
				in.rooms[schemas.RoomWord{Minute: m.SentAt, RoomID: m.RoomID, Word: word}.Key()] += times
			}
		})
	}
	for word, count := range testkit.PlainCount(slices.Values(texts)) {
		in.simple[word] += count * times
	}
	return nil
}
