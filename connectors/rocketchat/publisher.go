package rocketchat

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/connectors"
	"hubbub/schemas"
)

// The publisher writes one batch at a time, so whatever it calls a repeat has been acknowledged.
type publisher struct {
	// life is the whole run's. A room that stops must not abandon a batch that recent already holds.
	life    context.Context
	task    *connectors.Task
	topic   string
	encoder *schemas.Encoder
	ledger  *ledger
	metrics metrics

	mu     sync.Mutex
	recent *recent
}

// A batch has a write's records by their step.
type batch struct{ listed, messages, struck []*kgo.Record }

// publish returns after Kafka's acknowledgement, with the number of messages that were news.
// After a crash between its steps the ledger lists too much, never too little, and a sync repeats the batch.
func (p *publisher) publish(messages []schemas.Message) (news int, err error) {
	return p.write(messages, func(b batch) [][]*kgo.Record { return [][]*kgo.Record{b.listed, b.messages, b.struck} })
}

// repair is publish for what no sync would repeat. The ledger comes last, so that the next comparison does.
func (p *publisher) repair(messages []schemas.Message) error {
	_, err := p.write(messages, func(b batch) [][]*kgo.Record { return [][]*kgo.Record{b.messages, b.listed, b.struck} })
	return err
}

func (p *publisher) write(messages []schemas.Message, steps func(batch) [][]*kgo.Record) (news int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.life.Err(); err != nil {
		return 0, err
	}
	var b batch
	origins := map[schemas.Origin]float64{}
	for _, m := range messages {
		_, listed := p.recent.get(m.ID)
		if !p.recent.admit(m) {
			continue
		}
		value, err := p.encoder.Encode(m)
		if err != nil {
			p.metrics.unreadable.Inc()
			p.task.Log.Warn("skipping a message", "error", err)
			continue
		}
		b.messages = append(b.messages, &kgo.Record{Topic: p.topic, Key: []byte(m.ID), Value: value})
		origins[m.Origin]++
		if m.Deleted {
			b.struck = append(b.struck, p.ledger.entry(m))
		} else if m.Type == "" && !listed {
			b.listed = append(b.listed, p.ledger.entry(m))
		}
	}
	for _, records := range steps(b) {
		if err := p.task.Send(p.life, records...); err != nil {
			return 0, err
		}
	}
	for origin, n := range origins {
		p.metrics.messages.WithLabelValues(origin.String()).Add(n)
	}
	return len(b.messages), nil
}

func (p *publisher) hasDeleted(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, _ := p.recent.get(id)
	return last.deleted
}
