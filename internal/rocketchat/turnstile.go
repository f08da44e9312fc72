package rocketchat

import (
	"context"
	"sync"
	"time"
)

// longestWait is above any window that the server's rate limits have by default.
// It keeps a nonsensical header from stopping a route for good.
const longestWait = 5 * time.Minute

// A turnstile lets one call at a time through to a rate-limited route or stream,
// in order of arrival, and none while the server has asked for a pause.
type turnstile struct {
	turn  chan struct{}
	opens time.Time // guarded by turn
}

type turnstiles struct{ byName sync.Map }

// enter waits for the caller's turn, which lasts until leave.
func (ts *turnstiles) enter(ctx context.Context, name string) (*turnstile, error) {
	stored, _ := ts.byName.LoadOrStore(name, &turnstile{turn: make(chan struct{}, 1)})
	t := stored.(*turnstile)
	select {
	case t.turn <- struct{}{}:
		return t, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (t *turnstile) leave() { <-t.turn }

func (t *turnstile) closeFor(wait time.Duration) {
	if wait <= 0 {
		wait = time.Second
	}
	t.opens = time.Now().Add(min(wait, longestWait))
}

func (t *turnstile) awaitOpening(ctx context.Context) error {
	select {
	case <-time.After(time.Until(t.opens)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
