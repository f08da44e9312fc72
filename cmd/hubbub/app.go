package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/embedded"
	"hubbub/internal/health"
	"hubbub/internal/kafka"
	"hubbub/processors"
	"hubbub/schemas"
	"hubbub/stream"
	"hubbub/subscriptions"
)

// app is what the roles of one process share.
type app struct {
	cluster *kafka.Cluster
	// registry is --schema-registry, or else the built-in one.
	registry    *schemas.Registry
	ownRegistry bool
	roles       []string
	guards      guards
	// url is where this process serves mux.
	url     string
	mux     *http.ServeMux
	metrics *prometheus.Registry
	log     *slog.Logger
	// dataDir exists, and this process holds its lock.
	dataDir string
	// instance names this process among its peers. It stays with the data folder.
	instance       string
	sessionTimeout time.Duration
	atLeastOnce    bool
	// broker is nil unless this process runs the embedded one.
	broker *embedded.Broker
	// generations is set once the counting role has started.
	generations *processors.Generations
	// subscriptions is set once the subscriptions role has started.
	subscriptions *subscriptions.Service

	health *health.Monitor
	tasks  *errgroup.Group
	ctx    context.Context
}

func newApp(ctx context.Context, log *slog.Logger) *app {
	a := &app{mux: http.NewServeMux(), metrics: prometheus.NewRegistry(), log: log, health: &health.Monitor{}}
	a.tasks, a.ctx = errgroup.WithContext(ctx)
	a.metrics.MustRegister(a.health, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return a
}

func (a *app) has(role string) bool { return slices.Contains(a.roles, role) }

// streamOptions gives what every graph of this process runs with.
func (a *app) streamOptions() stream.Options {
	return stream.Options{
		Kafka: a.cluster.Options(), StateDir: filepath.Join(a.dataDir, "state"), Instance: a.instance,
		SessionTimeout: a.sessionTimeout, AtLeastOnce: a.atLeastOnce || a.cluster.Embedded, SealTopic: a.cluster.Topics.Seals, Logger: a.log,
	}
}

// spawn runs a task until the process stops. A task that fails stops the process,
// so a task retries whatever is merely unreachable.
func (a *app) spawn(name string, task func(context.Context) error) {
	a.tasks.Go(func() error {
		if err := task(a.ctx); err != nil && a.ctx.Err() == nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// addReadiness makes /readyz depend on check.
func (a *app) addReadiness(name string, check func(context.Context) error) {
	a.health.AddReadiness(name, check)
}

// addBacklog makes the status count what a part has yet to do. Backlogs are read
// in the order in which they were added, and roles start upstream first.
func (a *app) addBacklog(name string, backlog health.Backlog) {
	a.health.AddBacklog(name, backlog)
}

// status is the body of /api/status.
func (a *app) status(ctx context.Context) health.Status { return a.health.Status(ctx) }

// drain waits until the status shows no lag.
func (a *app) drain(ctx context.Context) error {
	for pause := 10 * time.Millisecond; a.status(ctx).Lag > 0; pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
