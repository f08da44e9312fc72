package rocketchat

import (
	"context"
	"sync"
	"time"

	"hubbub/connectors"
)

// The keys of the source partitions. The server is one, as room ids repeat between servers.
const (
	serverKey     = "server"
	roomKey       = "room"
	jobKey        = "job"
	comparisonJob = "comparison"
)

// A position is a room's stored offset. Its times are by the server's clock.
type position struct {
	// Synced is the time up to which all changes are in Kafka.
	Synced time.Time `json:"synced"`
	// HistoryEnd dates the newest message from before the room was first read.
	HistoryEnd time.Time `json:"historyEnd"`
	// HistoryLeft dates the newest message of the history that is yet to be read.
	HistoryLeft time.Time `json:"historyLeft"`
}

// A checkpoint holds only what Kafka has acknowledged.
type checkpoint struct {
	task      *connectors.Task
	partition connectors.Partition
	begun     chan struct{} // closed once there is a position

	updating sync.Mutex
	mu       sync.Mutex
	at       position
}

func (s *source) loadCheckpoint(roomID string) *checkpoint {
	c := &checkpoint{task: s.task, partition: connectors.Partition{serverKey: s.client.URL(), roomKey: roomID}, begun: make(chan struct{})}
	found, err := s.task.Offset(c.partition, &c.at)
	if err != nil {
		s.fail(err)
	}
	if found {
		close(c.begun)
	}
	return c
}

func (c *checkpoint) get() (at position, begun bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.begun:
		return c.at, true
	default:
		return position{}, false
	}
}

func (c *checkpoint) awaitBegun(ctx context.Context) bool {
	select {
	case <-c.begun:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (c *checkpoint) update(ctx context.Context, change func(*position)) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	before, begun := c.get()
	at := before
	if change(&at); begun && at == before {
		return nil
	}
	if err := c.task.Commit(ctx, connectors.Checkpoint{Partition: c.partition, Offset: at}); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.at = at; !begun {
		close(c.begun)
	}
	return nil
}

// serverClock gives a time that the server's clock has surely passed: the newest
// change seen, plus the time since. It moves the checkpoints of quiet rooms. The
// Date header would not do, as a proxy writes its own.
type serverClock struct {
	mu           sync.Mutex
	newest, seen time.Time
}

func (c *serverClock) observe(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.newest) {
		c.newest, c.seen = t, time.Now()
	}
}

func (c *serverClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newest.IsZero() {
		return time.Time{}
	}
	return c.newest.Add(time.Since(c.seen))
}
