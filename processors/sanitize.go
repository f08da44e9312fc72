package processors

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/lovoo/goka"

	"hubbub/schemas"
	"hubbub/stream"
)

const registryRetryDelay = 500 * time.Millisecond

// sanitizer keeps the newest version of each message, and passes on how its text changes.
type sanitizer struct {
	*counting
	rooms roomList
}

// A looped value is the time when Kafka received the record, and then its bytes.
var messageLoop = stream.Loop[[]byte]{Codec: stream.Bytes()}

func (c *counting) sanitizeStage() stage {
	s := &sanitizer{counting: c}
	return stage{
		name: sanitizeName,
		graph: goka.DefineGroup(c.group(sanitizeName),
			rawTopic(c.topics.Messages).Input(s.receive),
			messageLoop.Input(s.receiveLooped),
			versions.Persist(),
			rawTopic(c.topics.Text).Output(),
			rawTopic(c.topics.Rooms).Output(),
			rawTopic(c.topics.Events).Output(),
			rawTopic(c.topics.DeadLetters).Output(),
		),
		table:       c.topics.MessageTable,
		beforeBatch: s.replay,
	}
}

func (s *sanitizer) receive(ctx goka.Context, value []byte) {
	message, ok := s.decode(ctx, value)
	if !ok {
		return
	}
	if message.ID == "" {
		// The time keeps apart records of a topic that was deleted and made again.
		message.ID = fmt.Sprintf("%s:%d:%d:%d", ctx.Topic(), ctx.Partition(), ctx.Offset(), ctx.Timestamp().UnixMilli())
	}
	p := stream.PartitionOf(ctx)
	// The key alone is not enough: librdkafka, for one, partitions by another hash.
	if ctx.Key() != message.ID || !p.Owns(message.ID) {
		looped := binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(value)), uint64(ctx.Timestamp().UnixMilli()))
		messageLoop.Send(ctx, message.ID, append(looped, value...))
		return
	}
	s.update(ctx, p, message, ctx.Timestamp())
}

func (s *sanitizer) receiveLooped(ctx goka.Context, looped []byte) {
	if len(looped) < 8 {
		deadLetter(ctx, s.topics.DeadLetters, looped, errors.New("not a looped message"))
		return
	}
	if message, ok := s.decode(ctx, looped[8:]); ok {
		message.ID = ctx.Key()
		s.update(ctx, stream.PartitionOf(ctx), message, time.UnixMilli(int64(binary.BigEndian.Uint64(looped))))
	}
}

// decode waits out an outage of the registry, which says nothing about the record.
func (s *sanitizer) decode(ctx goka.Context, value []byte) (schemas.Message, bool) {
	for attempt := 0; ; attempt++ {
		message, err := s.registry.Decode(ctx.Context(), value)
		if err == nil {
			return message, true
		}
		if errors.Is(err, schemas.ErrBadRecord) {
			deadLetter(ctx, s.topics.DeadLetters, value, err)
			return message, false
		}
		select {
		case <-time.After(registryRetryDelay):
		case <-ctx.Context().Done():
			// The batch is dropped, and the record read again by whoever comes next.
			return message, false
		}
		if attempt%60 == 2 {
			s.log.Warn("waiting for the schema registry", "error", err)
		}
	}
}

func (s *sanitizer) update(ctx goka.Context, p *stream.Partition, message schemas.Message, receivedAt time.Time) {
	old, known := versions.Get(ctx)
	next, fresh := old.after(message, known, receivedAt)
	if !fresh {
		return
	}
	if !next.deleted && s.rules.showsRoom(next.roomKind) {
		s.rooms.note(p, s.topics.Rooms, next, message.RoomName)
	}
	if known && next == old {
		return
	}
	versions.Set(ctx, next)
	s.publish(p, message.ID, old, next)
	if !known && next.text != "" && (message.Origin == schemas.OriginLive || message.Origin == schemas.OriginCatchUp) {
		p.Emit(chatEvent(s.topics.Events, message, next))
	}
}

// publish writes what a new version changes in the counted text.
func (s *sanitizer) publish(p *stream.Partition, id string, old, next version) {
	emit := func(where version, text, replaces string) {
		if text != replaces {
			p.Emit(textChange{s.generation, where.roomID, where.sentAt, text, replaces}.record(s.topics.Text, id))
		}
	}
	before, after := s.countedText(old), s.countedText(next)
	if old.roomID == next.roomID && old.sentAt == next.sentAt {
		emit(next, after, before)
		return
	}
	emit(old, "", before)
	emit(next, after, "")
}

func (s *sanitizer) countedText(v version) string {
	if !s.rules.counts(v) {
		return ""
	}
	return s.tokenizer.Sanitize(v.text)
}

// replay gives a new generation the text of every message.
func (s *sanitizer) replay(_ context.Context, batch *stream.Batch) error {
	s.rooms.follow(batch.Partitions)
	return enterGeneration(batch, s.generation, func(p *stream.Partition, id string, value []byte) error {
		stored, err := decodeVersion(value)
		if err == nil {
			s.publish(p, id, version{}, stored)
		}
		return err
	})
}
