package stream

import (
	"fmt"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Sums adds up numbers on their way to a topic. It is valid during one callback.
type Sums struct {
	topic  Topic[int64]
	prefix string
	totals map[string]int64
	// direct is set where no batch exists, as under goka's tester.
	direct goka.Context
}

type sumsKey struct{ topic, prefix string }

// Combine gives the batch's sums for a topic. Where Emit would write a record for
// each call, the batch writes one for each key whose sum is not zero. keyPrefix
// goes before every key, which is cheaper than joining the two for each Add.
func Combine(ctx goka.Context, topic Topic[int64], keyPrefix string) *Sums {
	p := PartitionOf(ctx)
	if p == nil {
		return &Sums{topic: topic, prefix: keyPrefix, direct: ctx}
	}
	key := sumsKey{topic.Name, keyPrefix}
	sums := p.sums[key]
	if sums == nil {
		sums = &Sums{topic: topic, prefix: keyPrefix, totals: map[string]int64{}}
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
	s.totals[key] += delta
}

// flushSums merges the sums of all partitions, and emits them.
func (s *session) flushSums() error {
	merged := map[sumsKey]*Sums{}
	for _, p := range s.partitions {
		for key, sums := range p.sums {
			into := merged[key]
			if into == nil {
				merged[key] = sums
				continue
			}
			for key, delta := range sums.totals {
				into.totals[key] += delta
			}
		}
		clear(p.sums)
	}
	for _, sums := range merged {
		for key, total := range sums.totals {
			if total == 0 {
				continue
			}
			value, err := sums.topic.Codec.Encode(total)
			if err != nil {
				return fmt.Errorf("encoding a sum for %s: %w", sums.topic.Name, err)
			}
			s.outputs.add(&kgo.Record{Topic: sums.topic.Name, Key: []byte(sums.prefix + key), Value: value})
		}
	}
	return nil
}
