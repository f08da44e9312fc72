package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"

	"hubbub/gateway"
	"hubbub/internal/importer"
)

type countCommand struct {
	Input importFlags `embed:""`
	Top   topFlags    `embed:""`
	Rules ruleFlags   `embed:"" group:"Counting"`
}

func (*countCommand) Help() string {
	return "Runs the same pipeline as hubbub run, on a broker that is thrown away afterwards."
}

func (c *countCommand) Run(ctx context.Context, log *slog.Logger) error {
	if _, err := importer.CheckFiles(c.Input.Files); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "hubbub-count-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	run, err := c.privateRun(dir)
	if err != nil {
		return err
	}
	err = run.serve(ctx, log, func(ctx context.Context, app *app) error {
		importErr := c.Input.send(ctx, app.cluster, app.registry, log)
		if importErr != nil && !errors.Is(importErr, importer.ErrBadLines) {
			return importErr
		}
		if err := app.drain(ctx); err != nil {
			return err
		}
		return errors.Join(c.Top.print(ctx, gateway.Client{URL: app.url}), importErr)
	})
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// privateRun takes the defaults of run but none of its variables, which may name the user's cluster.
func (c *countCommand) privateRun(dir string) (*runCommand, error) {
	run := &runCommand{}
	parser, err := kong.New(run)
	if err != nil {
		return nil, err
	}
	const anyPort = "127.0.0.1:0"
	if _, err := parser.Parse([]string{"--data-dir", dir, "--listen", anyPort, "--kafka-listen", anyPort, "--roles", "processors,gateway"}); err != nil {
		return nil, err
	}
	run.throwaway, run.Rules = true, c.Rules
	if c.Top.Room == "" && !c.Top.Trending && (c.Top.Window == "" || c.Top.Window == "all") {
		run.Rules.NoRooms = true
	}
	return run, nil
}
