package main

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
	"hubbub/processors"
)

type rebuildCommand struct {
	NoWait bool        `help:"Return once the recount is ordered, not when it is done."`
	Kafka  kafka.Flags `embed:"" group:"Kafka"`
	Rules  ruleFlags   `embed:"" group:"Counting"`
	// Other commands take it, so scripts pass it to all.
	SchemaRegistry string `hidden:""`
}

func (*rebuildCommand) Help() string {
	return "Without counting flags, the recount uses the rules of an instance that is waiting for one, " +
		"or else the present rules. The running instances do the work; new messages wait until it is done."
}

func (c *rebuildCommand) Run(ctx context.Context, log *slog.Logger) error {
	var given *processors.Rules
	if !reflect.ValueOf(c.Rules).IsZero() {
		rules, err := c.Rules.rules()
		if err != nil {
			return err
		}
		given = &rules
	}
	cluster, err := c.Kafka.Connect(ctx, topics.Names.RebuildACLs)
	if err != nil {
		return err
	}
	generations, err := processors.NewGenerations(cluster, log)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() { _ = generations.Run(ctx) })

	rules, err := generations.Recount(ctx, given)
	if err != nil {
		return err
	}
	log.Info("recount ordered", "rules", rules)
	if c.NoWait {
		return nil
	}
	defer time.AfterFunc(time.Minute, func() {
		log.Info("still waiting; the recount needs a hubbub run with these rules, and goes on if you interrupt this command")
	}).Stop()
	if err := generations.Drain(ctx); err != nil {
		return fmt.Errorf("the recount is ordered, but its end was not seen: %w", err)
	}
	fmt.Println("Recounted.")
	return nil
}
