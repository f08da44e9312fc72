package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/health"
	"hubbub/internal/kafka"
)

// app is what the roles of one process share.
type app struct {
	cluster *kafka.Cluster
	// registryURL is --schema-registry, or this process's own address.
	registryURL string
	// url is where this process serves mux.
	url     string
	mux     *http.ServeMux
	metrics *prometheus.Registry
	log     *slog.Logger
	// dataDir exists, and this process holds its lock.
	dataDir string
	// instance names this process among its peers. It stays with the data folder.
	instance string

	health *health.Monitor
	tasks  *errgroup.Group
	ctx    context.Context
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
func (a *app) addBacklog(name string, backlog func(context.Context) (int64, error)) {
	a.health.AddBacklog(name, backlog)
}

// status is the body of /api/status.
func (a *app) status(ctx context.Context) health.Status { return a.health.Status(ctx) }
