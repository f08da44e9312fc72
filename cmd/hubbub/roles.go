package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
)

const kafkaRetryDelay = 2 * time.Second

// startRole mounts a role's routes and spawns its tasks. It does not block.
type startRole func(context.Context, *app) error

// startRoles goes upstream first, as the status asks its parts in this order.
func (c *runCommand) startRoles(app *app, web *webServer) error {
	has := app.has
	// The inbox takes events, and is ready, also while Kafka is down.
	if has("inbox") {
		if err := c.Inbox.start(app.ctx, app); err != nil {
			return err
		}
	}
	if slices.Equal(c.Roles, []string{"inbox"}) {
		app.spawn("topics", func(ctx context.Context) error {
			return retryKafka(ctx, app, func(error) {}, func() error { return app.cluster.EnsureTopics(ctx, app.cluster.Topics.Specs()...) })
		})
		return nil
	}
	if err := awaitKafka(app, web, c.neededACLs(app)); err != nil {
		return err
	}

	counting := countingRole{rules: c.Rules, process: has("processors")}
	for _, role := range []struct {
		applies bool
		start   startRole
	}{
		{has("gateway") && !has("inbox") && c.Inbox.DatabaseURL != "", c.Inbox.watch},
		{app.ownRegistry, startRegistry},
		{has("connectors"), c.Connectors.start},
		{c.PlayDemo, startDemo},
		{has("processors") || has("gateway") || app.broker != nil, counting.start},
		{has("gateway"), c.Gateway.start},
		{has("subscriptions"), c.Subscriptions.start},
		{has("subscriptions") && c.Connectors.RocketChat.Bot, c.Connectors.RocketChat.startBot},
		{app.broker != nil && !c.throwaway, c.startHousekeeping},
	} {
		if role.applies {
			if err := role.start(app.ctx, app); err != nil {
				return err
			}
		}
	}
	return nil
}

// neededACLs leaves out the built-in registry's Write, which only a process that registers schemas needs.
func (c *runCommand) neededACLs(app *app) []topics.ACL {
	names := app.cluster.Topics
	var acls []topics.ACL
	for _, role := range app.roles {
		acls = append(acls, names.ACLs(role)...)
	}
	if app.ownRegistry {
		acls = append(acls, topics.OnTopics(topics.Read, names.Schemas)...)
	}
	if app.has("subscriptions") && c.Connectors.RocketChat.Bot {
		acls = append(acls, names.ACLs("bot")...)
	}
	if app.has("gateway") {
		acls = append(acls, topics.OnTopics(topics.Read, c.Gateway.ExposeTopics...)...)
	}
	return acls
}

// awaitKafka returns once Kafka answers, grants the ACLs and has our topics.
// Until then, and in any later outage, /readyz says what is wrong.
func awaitKafka(app *app, web *webServer, acls []topics.ACL) error {
	client, err := app.cluster.Client()
	if err != nil {
		return err
	}
	context.AfterFunc(app.ctx, client.Close)
	var problem atomic.Pointer[error]
	app.addReadiness("kafka", func(ctx context.Context) error {
		if err := problem.Load(); err != nil {
			return *err
		}
		if err := client.Ping(ctx); err != nil {
			return app.cluster.Unreachable(err)
		}
		return nil
	})
	defer problem.Store(nil)
	return retryKafka(app.ctx, app, func(err error) {
		problem.Store(&err)
		web.serve()
	}, func() error {
		embedded, err := app.cluster.Probe(app.ctx)
		if err != nil {
			return err
		}
		if embedded && app.broker == nil {
			app.cluster.Embedded = true
		}
		if err := app.cluster.CheckACLs(app.ctx, acls); err != nil {
			return err
		}
		if err := app.cluster.EnsureTopics(app.ctx, app.cluster.Topics.Specs()...); err != nil {
			return err
		}
		transacts := slices.ContainsFunc(acls, func(acl topics.ACL) bool { return acl.Resource == topics.TransactionalID })
		seals, err := app.cluster.Seals(app.ctx, client)
		if err == nil && transacts && !app.cluster.Embedded && !seals.InUse() {
			app.log.Warn("transactions are not sealed, so a broker's crash can tear one; sealing needs Kafka 4, the topic and the ACL Write on it",
				"topic", app.cluster.Topics.Seals)
		}
		return err
	})
}

func retryKafka(ctx context.Context, app *app, failed func(error), try func() error) error {
	for attempt := 0; ; attempt++ {
		err := try()
		if err == nil || errors.Is(err, kafka.ErrTopicSettings) {
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failed(err); attempt%15 == 0 {
			app.log.Warn("waiting for Kafka", "error", err)
		}
		select {
		case <-time.After(kafkaRetryDelay):
		case <-ctx.Done():
		}
	}
}

// startHousekeeping waits until the backlog has once been worked off: after a long
// pause, retention would otherwise delete input that was never processed.
func (c *runCommand) startHousekeeping(_ context.Context, app *app) error {
	app.spawn("embedded broker", func(ctx context.Context) error {
		if err := retryKafka(ctx, app, func(error) {}, func() error { return app.generations.Drain(ctx) }); err != nil {
			return err
		}
		return app.broker.Housekeep(ctx, app.cluster, c.CompactEvery)
	})
	return nil
}
