package stream

import (
	"context"
	"time"
)

const (
	retryDelay    = 500 * time.Millisecond
	maxRetryDelay = 4 * time.Second
)

// permanentError is a fault that would come back on every retry.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// sleep waits for d, and tells whether ctx is still alive.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
