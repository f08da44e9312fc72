package rocketchat

import (
	"context"
	"errors"
	"slices"
	"time"

	rc "hubbub/internal/rocketchat"
)

const (
	// overlap is how far before the checkpoint a sync starts. It covers writes
	// that commit out of order, and servers whose instances' clocks differ.
	overlap = time.Minute
	// A sync is published in batches of this many messages, or bytes of text.
	syncBatch      = 1000
	syncBatchBytes = 4 << 20
)

// keepSynced syncs after each subscription or loss, and in between by the clock.
func (r *room) keepSynced(ctx context.Context) {
	if !r.checkpoint.awaitBegun(ctx) {
		return
	}
	for {
		routine := false
		select {
		case <-r.syncDue:
		case <-time.After(r.config.syncInterval):
			routine = true
		case <-ctx.Done():
			return
		}
		deaf := false
		r.persist(ctx, "sync", func(*rc.Socket) error {
			news, err := r.sync(ctx)
			// Removal from a room ends its stream without a word. These are the only signs.
			deaf = deaf || routine && news > 0 || errors.Is(err, rc.ErrNotAllowed)
			if err != nil {
				return err
			}
			return r.checkSuspects(ctx)
		})
		if deaf {
			r.renewalDue.raise()
		}
	}
}

// sync publishes all changes since the checkpoint, and only then moves it.
func (r *room) sync(ctx context.Context) (news int, err error) {
	at, _ := r.checkpoint.get()
	passed, ceiling := r.clock.now(), r.client.Clock()
	var newest time.Time
	var batch []rc.Message
	size := 0
	flush := func() error {
		n, err := r.publishFetched(batch, at.HistoryEnd)
		news, batch, size = news+n, batch[:0], 0
		return err
	}
	err = r.client.Sync(ctx, r.id, at.Synced.Add(-overlap), func(m rc.Message) error {
		if m.UpdatedAt.After(newest) {
			newest = m.UpdatedAt
		}
		batch, size = append(batch, m), size+len(m.Text)
		if len(batch) < syncBatch && size < syncBatchBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return news, err
	}
	if err := flush(); err != nil {
		return news, err
	}
	r.clock.observe(capped(newest, ceiling))
	reached := slices.MaxFunc([]time.Time{at.Synced, passed, newest}, time.Time.Compare)
	return news, r.checkpoint.update(ctx, func(at *position) { at.Synced = capped(reached, ceiling) })
}

// capped keeps a checkpoint at or before the start of its request. A message that
// is dated ahead, or was written while the server searched, must not hide others.
func capped(t, ceiling time.Time) time.Time {
	if !ceiling.IsZero() && t.After(ceiling) {
		t = ceiling
	}
	return t.UTC().Truncate(time.Millisecond)
}

// checkSuspects finds the bulk deletes that a sync does not list: those that only hide messages.
func (r *room) checkSuspects(ctx context.Context) error {
	for {
		r.mu.Lock()
		suspects := r.suspects
		r.mu.Unlock()
		if len(suspects) == 0 {
			return nil
		}
		if err := r.deleteIfGone(ctx, r.id, suspects[0]); err != nil {
			return err
		}
		r.mu.Lock()
		r.suspects = r.suspects[1:]
		r.mu.Unlock()
	}
}
