package main

import (
	"context"
	"errors"

	"hubbub/processors"
)

// countingRole runs the processors or, without process, only reports their backlog.
type countingRole struct {
	rules   ruleFlags
	process bool
}

func (r countingRole) start(_ context.Context, app *app) error {
	var err error
	if app.generations, err = processors.NewGenerations(app.cluster, app.log); err != nil {
		return err
	}
	app.spawn("rules", app.generations.Run)
	if r.process {
		if err := r.startPipeline(app); err != nil {
			return err
		}
	}
	for _, backlog := range app.generations.Backlogs() {
		app.addBacklog(backlog.Stage, backlog.Ask)
	}
	return nil
}

func (r countingRole) startPipeline(app *app) error {
	if app.cluster.Embedded && app.broker == nil {
		return errors.New("--brokers names another hubbub's embedded broker, where only that process can count; leave processors out of --roles")
	}
	rules, err := r.rules.rules()
	if err != nil {
		return err
	}
	trusted := true
	if app.broker != nil {
		if trusted, err = app.broker.TakeCleanMark(); err != nil {
			return err
		}
	}
	pipeline, err := processors.NewPipeline(processors.Config{
		Cluster: app.cluster, Registry: app.registry, Generations: app.generations, Rules: rules,
		Stream: app.streamOptions(), Recount: !trusted, Metrics: app.metrics, Log: app.log,
	})
	if err != nil {
		return err
	}

	app.addReadiness("processors", func(context.Context) error { return pipeline.Ready() })
	// Offsets alone do not show a restore, nor a recount that is about to begin.
	app.addBacklog("processors", func(context.Context) (int64, *int64, error) { return 0, nil, pipeline.Ready() })
	if !app.ownRegistry {
		app.addReadiness("schema registry", app.registry.Ping)
		app.spawn("schema registry", func(ctx context.Context) error {
			if err := app.registry.Ping(ctx); err != nil && ctx.Err() == nil {
				app.log.Warn("messages will wait for the schema registry", "error", err)
			}
			return nil
		})
	}
	app.spawn("processors", func(ctx context.Context) error {
		if err := pipeline.Run(ctx); err != nil || app.broker == nil || !pipeline.Trusted() {
			return err
		}
		return app.broker.LeaveCleanMark()
	})
	return nil
}
