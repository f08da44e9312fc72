package stream

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Sums adds up numbers on their way to a topic. It is valid during one callback.
type Sums struct {
	topic  Topic[int64]
	prefix string
	// terms are added up after the batch, for all partitions in one table that then stays in the processor's cache.
	terms []term
	// direct is set where no batch exists, as under goka's tester.
	direct goka.Context
}

type term struct {
	key   string
	delta int64
}

type sumsKey struct{ topic, prefix string }

// totals are the sums for one topic since the last commit.
type totals struct {
	topic Topic[int64]
	table memtable
}

// Combine gives the sums for a topic. Where Emit would write a record for each
// call, a commit writes one for each key whose sum is not zero. keyPrefix goes
// before every key, which is cheaper than joining the two for each Add.
func Combine(ctx goka.Context, topic Topic[int64], keyPrefix string) *Sums {
	p := PartitionOf(ctx)
	if p == nil {
		return &Sums{topic: topic, prefix: keyPrefix, direct: ctx}
	}
	key := sumsKey{topic.Name, keyPrefix}
	sums := p.sums[key]
	if sums == nil {
		sums = &Sums{topic: topic, prefix: keyPrefix}
		p.sums[key] = sums
	}
	return sums
}

// Add adds delta to the key's sum.
func (s *Sums) Add(key string, delta int64) {
	if s.direct != nil {
		s.topic.Emit(s.direct, s.prefix+key, delta)
		return
	}
	s.terms = append(s.terms, term{key, delta})
}

// addUpTerms ends a batch.
func (s *session) addUpTerms() {
	for _, p := range s.partitions {
		for id, sums := range p.sums {
			if len(sums.terms) == 0 {
				continue
			}
			if s.totals[id.topic] == nil {
				s.totals[id.topic] = &totals{topic: sums.topic}
			}
			s.totals[id.topic].add(sums.prefix, sums.terms)
			clear(sums.terms)
			sums.terms = sums.terms[:0]
		}
	}
}

func (t *totals) add(prefix string, terms []term) {
	joined := []byte(prefix)
	for _, term := range terms {
		joined = append(joined[:len(prefix)], term.key...)
		if sum, found := t.table.get(joined); found {
			binary.LittleEndian.PutUint64(sum, binary.LittleEndian.Uint64(sum)+uint64(term.delta))
		} else {
			t.table.put(joined, binary.LittleEndian.AppendUint64(make([]byte, 0, 8), uint64(term.delta)))
		}
	}
}

// sendTotals lends the keys to the producer, until the commit is over.
func (s *session) sendTotals(ctx context.Context) error {
	for name, t := range s.totals {
		count := 0
		for key, sum := range t.table.all() {
			total := int64(binary.LittleEndian.Uint64(sum))
			if total == 0 {
				continue
			}
			value, err := t.topic.Codec.Encode(total)
			if err != nil {
				return permanentError{fmt.Errorf("encoding a sum for %s: %w", name, err)}
			}
			s.writer.produceCopy(ctx, kgo.Record{Topic: name, Key: key, Value: value}, s.writer.recycled)
			count++
		}
		s.pending.emitted[name] += count
	}
	return nil
}
