package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lovoo/goka"
)

// Run processes the graph until ctx ends. It then commits the open batch, if its
// callbacks end within five seconds, and returns nil.
//
// Outages, rebalances and failed commits are retried without end. An error means
// that retrying cannot help: the options or topics do not fit the graph, or a
// callback or codec failed. Nothing of the failed batch is committed.
//
// Run creates the group's table and loop topics; all others must exist.
func Run(ctx context.Context, graph *goka.GroupGraph, options Options) error {
	options, err := options.complete(graph)
	if err != nil {
		return err
	}
	r := &runner{Options: options, graph: graph, group: string(graph.Group()), batchLimit: options.MaxBatch, commitAge: maxCommitAge}
	// Every fault has the one cure: drop the clients and all that is uncommitted, and
	// join again. That also settles a commit whose outcome is unknown, since the new
	// producer fences the old one and the tables are then restored from Kafka.
	for delay := retryDelay; ; {
		commitsBefore := r.commits
		err := r.participate(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if _, hopeless := errors.AsType[permanentError](err); hopeless {
			return fmt.Errorf("stream: group %s: %w", r.group, err)
		}
		r.Logger.Warn("processing was interrupted; resuming from the last commit", "error", err)
		if delay = min(2*delay, maxRetryDelay); r.commits > commitsBefore {
			delay = retryDelay
		}
		if !sleep(ctx, delay) {
			return nil
		}
	}
}

// runner is what outlives a membership of the group.
type runner struct {
	Options
	graph *goka.GroupGraph
	group string
	// These two halve after a failed commit.
	batchLimit int
	commitAge  time.Duration

	commits int
}

// inputs lists the topics whose offsets the group commits.
func (r *runner) inputs() []string {
	topics := r.graph.InputStreams().Topics()
	if loop := r.graph.LoopStream(); loop != nil {
		topics = append(topics, loop.Topic())
	}
	return topics
}

func (r *runner) clientID() string { return r.group + "-" + r.Instance }

func (r *runner) transactionalID(instance string) string {
	if r.SealTopic == "" {
		return r.group + "-" + instance
	}
	// Orphans are found by their prefix, which for the group "a" must not cover the group "a-b".
	return r.group + "-@" + instance
}
