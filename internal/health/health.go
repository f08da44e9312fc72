// Package health gathers what the parts of a process say of their readiness and backlog.
package health

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const checkTimeout = 5 * time.Second

// Monitor asks the parts anew at every request. Its zero value is ready for use.
type Monitor struct {
	mu       sync.Mutex
	checks   []named[func(context.Context) error]
	backlogs []named[func(context.Context) (int64, error)]
}

type named[F any] struct {
	name string
	ask  F
}

// AddReadiness adds a check that must pass for the process to be ready.
func (m *Monitor) AddReadiness(name string, check func(context.Context) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.checks = append(m.checks, named[func(context.Context) error]{name, check})
}

// AddBacklog adds a stage, downstream of those added before.
func (m *Monitor) AddBacklog(name string, backlog func(context.Context) (int64, error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.backlogs = append(m.backlogs, named[func(context.Context) (int64, error)]{name, backlog})
}

// Ready names every part that is not ready, with its reason.
func (m *Monitor) Ready(ctx context.Context) error {
	m.mu.Lock()
	checks := slices.Clone(m.checks)
	m.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	problems := make([]error, len(checks))
	var asking sync.WaitGroup
	for i, check := range checks {
		asking.Go(func() {
			if err := check.ask(ctx); err != nil {
				problems[i] = fmt.Errorf("%s: %w", check.name, err)
			}
		})
	}
	asking.Wait()
	return errors.Join(problems...)
}

// ServeHTTP answers a readiness probe.
func (m *Monitor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := m.Ready(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ready")
}

// Status says how much work is under way.
type Status struct {
	// Lag is 0 only when all acknowledged input has passed every stage.
	Lag    int64   `json:"lag"`
	Stages []Stage `json:"stages"`
}

// Stage is one part's share of a Status. A stage that cannot tell has a lag of at least 1.
type Stage struct {
	Name  string `json:"name"`
	Lag   int64  `json:"lag"`
	Error string `json:"error,omitempty"`
}

// Status asks the stages one after the other, upstream first: work that moves
// on meanwhile is then seen twice, but never missed.
func (m *Monitor) Status(ctx context.Context) Status {
	m.mu.Lock()
	backlogs := slices.Clone(m.backlogs)
	m.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var status Status
	for _, backlog := range backlogs {
		lag, err := backlog.ask(ctx)
		stage := Stage{Name: backlog.name, Lag: lag}
		if err != nil {
			stage.Lag, stage.Error = max(lag, 1), err.Error()
		}
		status.Lag += stage.Lag
		status.Stages = append(status.Stages, stage)
	}
	return status
}
