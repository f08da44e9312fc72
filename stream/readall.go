package stream

import (
	"context"
	"sync"
)

// ReadAll gives Apply all that the topics hold now, and perhaps more. Apply is not called after it returns.
func ReadAll(ctx context.Context, options TailOptions) error {
	tail, err := NewTail(options)
	if err != nil {
		return err
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reading.Go(func() { _ = tail.Run(ctx) })
	return tail.Sync(ctx)
}
