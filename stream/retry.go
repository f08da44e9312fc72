package stream

import (
	"context"
	"time"
)

const retryDelay = 500 * time.Millisecond

// sleep waits for d, and tells whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
