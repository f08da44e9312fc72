package processors

import (
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
	"hubbub/stream"
)

// Past this many rooms a partition forgets them all, which only costs a few repeated records.
const maxRememberedRooms = 10_000

// roomList writes the rooms topic without repeating itself for every message.
// What it remembers ends with the partition's session, as a failed batch does.
type roomList struct {
	written map[*stream.Partition]map[string]namedAt
}

type namedAt struct {
	room   schemas.Room
	sentAt int64
}

// follow must be called between batches, as the partitions' goroutines share the outer map.
func (l *roomList) follow(partitions []*stream.Partition) {
	if len(partitions) > 0 && l.written[partitions[0]] != nil {
		return
	}
	l.written = map[*stream.Partition]map[string]namedAt{}
	for _, p := range partitions {
		l.written[p] = map[string]namedAt{}
	}
}

// note records a room's name, unless a later message has given it another.
func (l *roomList) note(p *stream.Partition, topic string, v version, name string) {
	if v.roomID == "" || name == "" {
		return
	}
	written := l.written[p]
	room := schemas.Room{Name: name, Kind: v.roomKind.String()}
	last, found := written[v.roomID]
	if found && v.sentAt < last.sentAt {
		return
	}
	if len(written) >= maxRememberedRooms {
		clear(written)
	}
	written[v.roomID] = namedAt{room, v.sentAt}
	if room != last.room {
		value, _ := json.Marshal(room) // cannot fail on strings
		p.Emit(&kgo.Record{Topic: topic, Key: []byte(v.roomID), Value: value})
	}
}
