package main

import (
	"context"
	"errors"

	"hubbub/gateway"
	"hubbub/text"
	"hubbub/web/wordcloud"
)

type gatewayFlags struct {
	ExposeTopics   []string `help:"Topics that /topics/NAME replays, beside the count topics." placeholder:"TOPIC"`
	AllowedOrigins []string `help:"Other web pages that may read the counts, as https://host, or * for all." placeholder:"ORIGIN"`
	MaxSockets     int      `help:"Most viewers of this process at once." default:"20000" placeholder:"N"`
}

func (f *gatewayFlags) start(_ context.Context, app *app) error {
	if f.MaxSockets < 0 {
		return errors.New("--max-sockets cannot be negative")
	}
	g, err := gateway.New(gateway.Config{
		Cluster: app.cluster, Registry: app.registry, Spell: text.Spell,
		ExposeTopics: f.ExposeTopics, AllowedOrigins: f.AllowedOrigins, MaxSockets: f.MaxSockets,
		Metrics: app.metrics, Log: app.log,
	})
	if err != nil {
		return err
	}
	g.Mount(app.mux)
	page := wordcloud.Handler()
	app.mux.Handle("GET /{$}", page)
	app.mux.Handle("GET /assets/", page)
	app.mux.Handle("GET /api/status", g.JSON(func(ctx context.Context) any { return app.status(ctx) }))
	app.addReadiness("gateway", g.Ready)
	app.addBacklog("gateway", func(ctx context.Context) (int64, *int64, error) {
		lag, err := g.Lag(ctx)
		return lag, new(g.Position()), err
	})
	// A matcher may run elsewhere, unless the broker is this process's own.
	if app.has("subscriptions") || app.broker == nil {
		match := app.generations.MatchBacklog(app.has("subscriptions"))
		app.addBacklog(match.Stage, match.Ask)
	}
	app.spawn("gateway", g.Run)
	return nil
}
