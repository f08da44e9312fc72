package rocketchat

import (
	"context"
	"math"
	"time"
)

const never = time.Duration(math.MaxInt64)

// A signal asks for work. Any number of requests before it starts count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await waits for the signal or the timeout, and tells whether ctx is still alive.
func (s signal) await(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-s:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).await(ctx, d) }
