package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hubbub/inbox"
	"hubbub/internal/health"
	"hubbub/internal/mailbox"
	"hubbub/internal/mailbox/dburl"
)

// inboxTable is not "inbox", which may be a service's own in the same database.
const inboxTable = "hubbub_inbox"

type inboxFlags struct {
	DatabaseURL    string        `help:"Database behind POST /events: postgres://… or sqlite:PATH (default: SQLite in the data folder)." placeholder:"URL"`
	InboxRetention time.Duration `help:"How long a sent event is kept, and so recognised if it comes again; 0 is for ever." default:"168h"`
	InboxArchive   bool          `help:"Move events to the table hubbub_inbox_archive then, instead of deleting them."`
}

func ownInboxURL(dataDir string) string { return "sqlite:" + filepath.Join(dataDir, "inbox.db") }

// inboxRole is POST /events. It starts, and says what is wrong, while its database or Kafka is down.
type inboxRole struct {
	*inboxFlags
	app *app
	db  *sql.DB
	box atomic.Pointer[inbox.Inbox]
	// unopened says why box is nil, and unsent why events stay in it.
	unopened, unsent atomic.Pointer[error]
}

func (f *inboxFlags) start(ctx context.Context, app *app) error {
	if f.InboxRetention < 0 {
		return errors.New("--inbox-retention cannot be negative")
	}
	address := f.DatabaseURL
	if address == "" {
		address = ownInboxURL(app.dataDir)
	}
	db, err := dburl.Open(address)
	if err != nil {
		return fmt.Errorf("--database-url: %w", err)
	}
	role := &inboxRole{inboxFlags: f, app: app, db: db}
	role.unsent.Store(new(error))
	if err := role.open(ctx); errors.Is(err, mailbox.ErrUnusable) {
		return errors.Join(err, db.Close())
	} else if err != nil {
		app.log.Warn("POST /events waits for its database", "error", err)
	}

	app.mux.Handle("POST /events", role)
	app.addReadiness("inbox", role.ready)
	app.addBacklog("inbox", health.LagOnly(role.backlog))
	app.metrics.MustRegister(mailbox.NewCollector(mailbox.Inbox, prometheus.Labels{"table": inboxTable}, role.stats))
	app.spawn("inbox", role.run)
	return nil
}

// watch lets a gateway's status count the rows of an inbox that other processes run.
func (f *inboxFlags) watch(_ context.Context, app *app) error {
	db, err := dburl.OpenExisting(f.DatabaseURL)
	if err != nil {
		return fmt.Errorf("--database-url: %w", err)
	}
	context.AfterFunc(app.ctx, func() { _ = db.Close() })
	role := &inboxRole{inboxFlags: f, app: app, db: db}
	role.unsent.Store(new(error))
	app.addBacklog("inbox", health.LagOnly(func(ctx context.Context) (int64, error) {
		if role.box.Load() == nil {
			if err := role.open(ctx); err != nil {
				return 0, err
			}
		}
		return role.backlog(ctx)
	}))
	return nil
}

func (r *inboxRole) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	box, err := inbox.Open(ctx, r.db, inbox.Options{Table: inboxTable, Logger: r.app.log})
	r.unopened.Store(&err)
	r.box.Store(box)
	return err
}

func (r *inboxRole) run(ctx context.Context) error {
	defer r.db.Close()
	for r.box.Load() == nil {
		if !mailbox.Sleep(ctx, time.Second) {
			return nil
		}
		if err := r.open(ctx); errors.Is(err, mailbox.ErrUnusable) {
			return err
		}
	}
	// A refusal to send, as after a restore, leaves the door open until an operator has acted.
	for {
		err := r.forward(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if before := *r.unsent.Swap(&err); before == nil || before.Error() != err.Error() {
			r.app.log.Warn("events stay in the inbox", "error", err)
		}
		mailbox.Sleep(ctx, kafkaRetryDelay)
	}
}

func (r *inboxRole) forward(ctx context.Context) error {
	cluster := r.app.cluster
	embedded, err := cluster.Probe(ctx)
	if err != nil {
		return err
	}
	if err := cluster.CheckACLs(ctx, cluster.Topics.ACLs("inbox")); err != nil {
		return err
	}
	// The relay would make missing topics with the broker's settings instead of ours.
	if err := cluster.AwaitTopics(ctx, cluster.Topics.Events, cluster.Topics.OutboxCheckpoints); err != nil {
		return err
	}
	retention := r.InboxRetention
	if retention == 0 {
		retention = -1
	}
	return r.box.Load().Forward(ctx, inbox.ForwardOptions{
		Kafka: cluster.Options(), Topic: cluster.Topics.Events, AtLeastOnce: embedded || r.app.atLeastOnce,
		CheckpointTopic: cluster.Topics.OutboxCheckpoints, SealTopic: cluster.Topics.Seals, TransactionalPrefix: cluster.Topics.Group("inbox-"),
		Upkeep: inbox.Upkeep{Retention: retention, Archive: r.InboxArchive, OnStatus: func(_ bool, problem error) { r.unsent.Store(&problem) }},
	})
}

func (r *inboxRole) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if box := r.box.Load(); box != nil {
		box.ServeHTTP(w, request)
		return
	}
	w.Header().Set("Retry-After", "1")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = fmt.Fprintln(w, `{"error":"the database cannot be reached; try again"}`)
}

func (r *inboxRole) opened() (*inbox.Inbox, error) {
	reason := *r.unopened.Load()
	if box := r.box.Load(); box != nil {
		return box, nil
	}
	return nil, errors.Join(errors.New("the database is not open yet"), reason)
}

func (r *inboxRole) ready(ctx context.Context) error {
	box, err := r.opened()
	if err != nil {
		return err
	}
	return box.Ping(ctx)
}

func (r *inboxRole) stats(ctx context.Context) (inbox.Stats, error) {
	box, err := r.opened()
	if err != nil {
		return inbox.Stats{}, err
	}
	return box.Stats(ctx)
}

func (r *inboxRole) backlog(ctx context.Context) (int64, error) {
	stats, err := r.stats(ctx)
	if err == nil && stats.Backlog > 0 {
		err = *r.unsent.Load()
	}
	return stats.Backlog, err
}
