package rocketchat

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"hubbub/connectors"
	rc "hubbub/internal/rocketchat"
	"hubbub/schemas"
)

// A source runs once. The fields after counters are set by Run.
type source struct {
	config   config
	registry *schemas.Registry
	counters *counters

	task      *connectors.Task
	log       *slog.Logger
	metrics   metrics
	client    *rc.Client
	link      link
	clock     serverClock
	directory *directory
	queue     queue
	ledger    *ledger
	publisher *publisher
	fail      context.CancelCauseFunc
}

func (s *source) Run(parent context.Context, task *connectors.Task) (err error) {
	s.task, s.log, s.metrics = task, task.Log, s.counters.of(task.Name)
	s.config.client.OnUnreadable = s.metrics.unreadable.Inc
	if s.client, err = rc.New(s.config.client); err != nil {
		return err
	}
	defer s.client.Close()

	topic := cmp.Or(s.config.topic, task.Cluster.Topics.Messages)
	if topic != task.Cluster.Topics.Messages {
		s.log.Warn("this Hubbub counts another topic; to count this connector's, start it with --messages-topic", "topic", topic)
	}
	encoder := s.awaitEncoder(parent, topic)
	if encoder == nil {
		return nil
	}

	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	s.fail = fail
	s.link.changed, s.queue.filled, s.directory = make(chan struct{}), newSignal(), newDirectory(s)
	s.ledger = newLedger(task, s.client.URL(), topic)
	s.publisher = &publisher{life: ctx, task: task, topic: topic, encoder: encoder, ledger: s.ledger, metrics: s.metrics, recent: newRecent()}

	var parts sync.WaitGroup
	for _, part := range []func(context.Context){s.stayConnected, s.directory.watch, s.directory.lookUp, s.keepComparing} {
		parts.Go(func() { part(ctx) })
	}
	fail(s.queue.drain(ctx, s.publisher))
	parts.Wait()
	s.directory.running.Wait()
	if parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// awaitEncoder gives nil once ctx has ended.
func (s *source) awaitEncoder(ctx context.Context, topic string) *schemas.Encoder {
	const subject = "the schema registry"
	defer s.task.Report(subject, nil)
	for pauses, began := s.newBackoff(), time.Now(); ; {
		encoder, err := s.registry.Encoder(ctx, topic)
		if err == nil || ctx.Err() != nil {
			return encoder
		}
		// The built-in registry starts at the same time as we do.
		if time.Since(began) > 2*time.Second {
			s.task.Report(subject, err)
		}
		sleep(ctx, pauses.NextBackOff())
	}
}
