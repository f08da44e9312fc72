package main

import (
	"context"
	"log/slog"
)

type runCommand struct {
	Registry      registryFlags      `embed:""`
	Demo          demoFlags          `embed:""`
	Gateway       gatewayFlags       `embed:"" group:"Word cloud"`
	Connectors    connectorsFlags    `embed:"" group:"Connectors"`
	Subscriptions subscriptionsFlags `embed:"" group:"Subscriptions"`
	Inbox         inboxFlags         `embed:"" group:"Inbox"`
}

func (c *runCommand) Run(ctx context.Context, log *slog.Logger) error { return nil }
