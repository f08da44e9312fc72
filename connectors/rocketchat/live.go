package rocketchat

import (
	"context"
	"time"

	rc "hubbub/internal/rocketchat"
	"hubbub/schemas"
)

const (
	// freshness is how long after its posting a message still counts as just posted.
	freshness = time.Minute
	// maxSuspects bounds what bulk deletes leave to look up. The comparison finds any more.
	maxSuspects = 10_000
)

// listen keeps the room subscribed on whichever socket is current.
func (r *room) listen(ctx context.Context) {
	var subs subscriptions
	defer func() { subs.stop() }()
	for {
		var socket *rc.Socket
		subscribed := r.persist(ctx, "stream", func(current *rc.Socket) error {
			// The old ones end last, so that a renewal leaves no gap.
			old := subs
			defer old.stop()
			var err error
			subs, err = r.subscribe(ctx, current)
			socket = current
			return err
		})
		if !subscribed {
			return
		}
		r.syncDue.raise()
		select {
		case <-r.renewalDue:
		case <-socket.Done():
		case <-ctx.Done():
			return
		case <-subs[0].Done():
			sleep(ctx, r.config.maxBackoff/backoffRange)
		}
	}
}

// subscriptions has the one to messages first.
type subscriptions []*rc.Subscription

func (subs subscriptions) stop() {
	for _, sub := range subs {
		sub.Stop()
	}
}

// subscribe gives what it got even if it fails, so that messages flow while deletes are refused.
func (r *room) subscribe(ctx context.Context, socket *rc.Socket) (subs subscriptions, err error) {
	for _, subscribe := range []func() (*rc.Subscription, error){
		func() (*rc.Subscription, error) { return socket.Messages(ctx, r.id, r.onMessage) },
		func() (*rc.Subscription, error) { return socket.Deletes(ctx, r.id, r.onDelete) },
		func() (*rc.Subscription, error) { return socket.Prunes(ctx, r.id, r.onPrune) },
	} {
		sub, err := subscribe()
		if err != nil {
			return subs, err
		}
		subs = append(subs, sub)
	}
	return subs, nil
}

func (r *room) onMessage(m rc.Message) {
	switch m.Type {
	case "room_changed_privacy":
		// The message does not say reliably which way, so assume the careful one until the listing tells.
		described := *r.description.Load()
		described.private = true
		r.description.Store(&described)
		r.directory.listDue.raise()
		r.syncDue.raise()
	case "r": // renamed
		r.directory.listDue.raise()
	}
	described := r.description.Load()
	if !described.readable() {
		r.syncDue.raise()
		return
	}
	// A reaction can bring an old message before the history has reached it.
	origin := schemas.OriginLive
	if at, begun := r.checkpoint.get(); m.UpdatedAt.Sub(m.SentAt) > freshness && (!begun || !m.SentAt.After(at.HistoryEnd)) {
		origin = schemas.OriginHistory
	}
	if message, wanted := r.convert(described, m, origin); wanted && !r.queue.offer(message) {
		r.metrics.overflowed.Inc()
		r.syncDue.raise()
	}
}

func (r *room) onDelete(id string) { r.onMessage(rc.Message{ID: id, Deleted: true}) }

func (r *room) onPrune(perhapsDeleted []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspects = append(r.suspects, perhapsDeleted[:min(len(perhapsDeleted), maxSuspects-len(r.suspects))]...)
	r.syncDue.raise()
}
