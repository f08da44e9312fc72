package processors

import (
	"time"

	"github.com/lovoo/goka"

	"hubbub/schemas"
	"hubbub/stream"
)

// endOfTime is the year 10000, in Unix milliseconds: dates have four digits.
const endOfTime = 253_402_300_800_000

// tokenizer turns each change of a text into changes of counts.
type tokenizer struct {
	*counting
	wordDeltas, roomDeltas stream.Topic[int64]
}

func (c *counting) tokenizeStage() stage {
	codec := deltaCodec(c.generation)
	t := &tokenizer{
		counting:   c,
		wordDeltas: stream.Topic[int64]{Name: c.topics.WordDeltas, Codec: codec},
		roomDeltas: stream.Topic[int64]{Name: c.topics.RoomDeltas, Codec: codec},
	}
	return stage{
		name: tokenizeName,
		graph: goka.DefineGroup(c.group(tokenizeName),
			rawTopic(c.topics.Text).Input(t.receive),
			t.wordDeltas.Output(),
			t.roomDeltas.Output(),
			rawTopic(c.topics.DeadLetters).Output(),
		),
	}
}

func (t *tokenizer) receive(ctx goka.Context, value []byte) {
	change, err := parseTextChange(value, stream.PartitionOf(ctx).Headers(ctx))
	if err != nil {
		deadLetter(ctx, t.topics.DeadLetters, value, err)
		return
	}
	if !t.isCurrent(ctx, change.generation) {
		return
	}

	targets := append(make([]*stream.Sums, 0, 3), stream.Combine(ctx, t.wordDeltas, ""))
	if !t.rules.NoRooms {
		targets = append(targets, stream.Combine(ctx, t.roomDeltas, schemas.RoomWord{RoomID: change.roomID}.Key()))
		if sentAt := time.UnixMilli(change.sentAt); change.sentAt < endOfTime && t.now().Sub(sentAt) < schemas.MinuteRetention {
			targets = append(targets, stream.Combine(ctx, t.roomDeltas, schemas.RoomWord{Minute: sentAt, RoomID: change.roomID}.Key()))
		}
	}
	delta := int64(1)
	add := func(word string) {
		for _, sums := range targets {
			sums.Add(word, delta)
		}
	}
	t.tokenizer.Words(change.text, add)
	if change.replaces != "" {
		delta = -1
		t.tokenizer.Words(change.replaces, add)
	}
}
