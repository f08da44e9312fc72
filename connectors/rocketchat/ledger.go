package rocketchat

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/connectors"
	"hubbub/schemas"
	"hubbub/stream"
)

// The ledger lists the messages that were delivered and not deleted, for the
// comparison. It is a compacted topic: the key is scope/room/message, and the
// value the time of posting in decimal Unix milliseconds.
type ledger struct {
	task *connectors.Task
	// scope changes with the server, lest the old one's messages be taken for deleted.
	scope string
}

// sentTimes has Unix milliseconds by message id.
type sentTimes map[string]int64

func newLedger(task *connectors.Task, server, topic string) *ledger {
	return &ledger{task, fmt.Sprintf("%.8x/", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", task.Name, server, topic)))}
}

// entry adds a message, or strikes a deleted one.
func (l *ledger) entry(m schemas.Message) *kgo.Record {
	record := &kgo.Record{Topic: l.task.Cluster.Topics.RocketChatIDs, Key: []byte(l.scope + m.RoomID + "/" + m.ID)}
	if !m.Deleted {
		record.Value = strconv.AppendInt(nil, m.SentAt.UnixMilli(), 10)
	}
	return record
}

// read gives the messages by room id.
func (l *ledger) read(ctx context.Context) (map[string]sentTimes, error) {
	rooms := map[string]sentTimes{}
	apply := func(records []*kgo.Record) {
		for _, record := range records {
			key, ours := strings.CutPrefix(string(record.Key), l.scope)
			if !ours {
				continue
			}
			roomID, id, _ := strings.Cut(key, "/")
			sentAt, err := strconv.ParseInt(string(record.Value), 10, 64)
			if err != nil {
				delete(rooms[roomID], id)
				continue
			}
			if rooms[roomID] == nil {
				rooms[roomID] = sentTimes{}
			}
			rooms[roomID][strings.Clone(id)] = sentAt
		}
	}
	cluster := l.task.Cluster
	err := stream.ReadAll(ctx, stream.TailOptions{Kafka: cluster.Options(), Topics: []string{cluster.Topics.RocketChatIDs}, Apply: apply, Logger: l.task.Log})
	return rooms, err
}
