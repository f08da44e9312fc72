package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Position says how far a group has come in one partition of its input.
type Position struct {
	// Start and End are the partition's first offset and its high watermark.
	Start, End int64
	// Committed is the next offset to process, or -1 if the group has none.
	Committed int64
	// Note is what Partition.SetNote has committed.
	Note string
}

// Lag is the number of offsets left to process. A running graph brings it to 0,
// also where the partition ends in transaction markers.
func (p Position) Lag() int64 { return max(0, p.End-max(p.Committed, p.Start)) }

// Positions gives a group's position in each partition of a topic, by number.
// The ends are read first, so where Lag is 0 the group's outputs are written.
func Positions(ctx context.Context, client *kgo.Client, group, topic string) ([]Position, error) {
	admin := kadm.NewClient(client)
	ends, err := listOffsets(ctx, admin.ListEndOffsets, topic)
	if err != nil {
		return nil, err
	}
	starts, err := listOffsets(ctx, admin.ListStartOffsets, topic)
	if err != nil {
		return nil, err
	}
	committed, err := fetchOffsets(ctx, admin, group)
	if err != nil {
		return nil, err
	}
	positions := make([]Position, len(ends))
	for id := range positions {
		origin := topicPartition{topic, int32(id)}
		positions[id] = Position{Start: starts[origin], End: ends[origin], Committed: -1}
		if offset, found := committed.Lookup(topic, int32(id)); found {
			positions[id].Committed, positions[id].Note = offset.At, offset.Metadata
		}
	}
	return positions, nil
}

func fetchOffsets(ctx context.Context, admin *kadm.Client, group string) (kadm.OffsetResponses, error) {
	offsets, err := admin.FetchOffsets(ctx, group)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, err)
	}
	return offsets, nil
}
