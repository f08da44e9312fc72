package rocketchat

import (
	"context"
	"time"

	rc "hubbub/internal/rocketchat"
)

// readHistory reads the room's past, newest first, and resumes where an earlier
// run stopped. Its first page gives the room its checkpoint.
func (r *room) readHistory(ctx context.Context, born bool) {
	var history *rc.History
	var kind rc.RoomType
	r.persist(ctx, "history", func(*rc.Socket) error {
		for {
			at, begun := r.checkpoint.get()
			if begun && at.HistoryLeft.Before(r.config.since) {
				return nil
			}
			// Public and private rooms have different routes.
			if described := r.description.Load(); history == nil || kind != described.Type {
				history, kind = r.client.History(described.Room, r.config.since, at.HistoryLeft), described.Type
			}
			ceiling := r.client.Clock()
			page, err := history.Next(ctx)
			if err != nil {
				return err
			}
			if !begun {
				if len(page) == 0 && !history.Done() {
					continue
				}
				at = r.firstPosition(page, ceiling, born)
			}
			if err := r.storePage(ctx, history, page, at); err != nil {
				history = nil
				return err
			}
		}
	})
}

// firstPosition goes by the dates in the newest page, as only they are certain to be by the server's clock.
func (r *room) firstPosition(page []rc.Message, ceiling time.Time, born bool) position {
	start := r.config.since.Add(-time.Millisecond)
	at := position{Synced: start, HistoryEnd: start}
	for _, m := range page {
		if m.UpdatedAt.After(at.Synced) {
			at.Synced = m.UpdatedAt
		}
		if m.SentAt.After(at.HistoryEnd) {
			at.HistoryEnd = m.SentAt
		}
	}
	if at.Synced = capped(at.Synced, ceiling); born {
		at.HistoryEnd = r.description.Load().CreatedAt.Add(-time.Millisecond)
	}
	return at
}

func (r *room) storePage(ctx context.Context, history *rc.History, page []rc.Message, first position) error {
	if _, err := r.publishFetched(page, first.HistoryEnd); err != nil {
		return err
	}
	_, begun := r.checkpoint.get()
	err := r.checkpoint.update(ctx, func(at *position) {
		if !begun {
			*at = first
		}
		if at.HistoryLeft = history.Latest(); history.Done() {
			at.HistoryLeft = r.config.since.Add(-time.Millisecond)
		}
	})
	if err == nil && history.Done() {
		r.log.Info("the room's history is read", "room", r.description.Load().label())
	}
	return err
}
