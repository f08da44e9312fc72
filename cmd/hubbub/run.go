package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"hubbub/internal/embedded"
	"hubbub/internal/kafka"
	"hubbub/schemas"
)

type runCommand struct {
	Listen      string   `help:"Address of the page and the HTTP APIs." default:"127.0.0.1:8080"`
	ProbeListen string   `help:"Also serve /healthz, /readyz and /metrics here, alone and without TLS." placeholder:"ADDRESS"`
	DataDir     string   `help:"Folder for the embedded broker's data and for local state." default:"~/.hubbub" type:"path"`
	Roles       []string `help:"What this process does: ${enum}." enum:"connectors,processors,gateway,subscriptions,inbox,registry" default:"connectors,processors,gateway,subscriptions,inbox" placeholder:"ROLE"`
	PlayDemo    bool     `name:"demo" help:"Play a made-up conversation, apart from your own data."`

	Kafka          kafka.Flags   `embed:"" group:"Kafka"`
	KafkaListen    string        `help:"Address of the embedded broker." default:"127.0.0.1:9092" group:"Kafka"`
	Partitions     uint16        `help:"Partitions of a new topic (default: 6, or 2 on the embedded broker)." placeholder:"N" group:"Kafka"`
	SessionTimeout time.Duration `help:"How long a silent instance keeps its share of the work." default:"10s" group:"Kafka"`
	AtLeastOnce    bool          `help:"Do without transactions. A crash may then count a message twice." group:"Kafka"`
	CompactEvery   time.Duration `help:"Compact the embedded broker's data at this interval (default: whenever it has doubled)." placeholder:"DURATION" group:"Kafka"`

	Registry      registryFlags      `embed:"" group:"Schema registry"`
	Access        accessFlags        `embed:"" group:"Access"`
	Rules         ruleFlags          `embed:"" group:"Counting"`
	Gateway       gatewayFlags       `embed:"" group:"Word cloud"`
	Connectors    connectorsFlags    `embed:"" group:"Connectors"`
	Subscriptions subscriptionsFlags `embed:"" group:"Subscriptions"`
	Inbox         inboxFlags         `embed:"" group:"Inbox"`

	// throwaway says that the data folder will be deleted afterwards.
	throwaway bool
}

func (c *runCommand) Run(ctx context.Context, log *slog.Logger) error {
	return c.serve(ctx, log, func(ctx context.Context, app *app) error {
		if _, forMachines := log.Handler().(*slog.JSONHandler); !forMachines {
			fmt.Printf("Hubbub is at %s\n", app.url)
		}
		log.Info("started", "url", app.url, "kafka", app.cluster.String(), "topics", app.cluster.Topics.Prefix+".*", "data", app.dataDir)
		if c.PlayDemo && app.broker != nil {
			log.Info("this is the demo: what you import into it is gone at its next start")
		}
		<-ctx.Done()
		return nil
	})
}

// serve starts the roles, calls use, and stops them when it returns.
func (c *runCommand) serve(ctx context.Context, log *slog.Logger, use func(context.Context, *app) error) error {
	guards, err := c.guards()
	if err != nil {
		return err
	}
	unlock, err := lockDataDir(c.DataDir)
	if err != nil {
		return err
	}
	defer unlock()
	if c.PlayDemo {
		if err := c.setDemoApart(); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("cannot serve: %w; choose another address with --listen", err)
	}
	defer listener.Close()

	// The roles outlive a signal until the requests under way are answered.
	rolesCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	app, err := c.newApp(rolesCtx, log, guards, listener.Addr())
	if err != nil {
		return err
	}
	if app.broker != nil {
		defer app.broker.Close()
	}
	web, err := newWebServer(app, listener, c.ProbeListen)
	if err != nil {
		return err
	}
	defer web.close()
	defer context.AfterFunc(ctx, func() {
		web.close()
		stop()
	})()

	if err = c.startRoles(app, web); err == nil {
		web.open()
		err = use(app.ctx, app)
	}
	if app.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		// Either a signal has come, or a task has failed and knows why.
		err = nil
	}
	stop()
	return cmp.Or(app.tasks.Wait(), err)
}

// setDemoApart gives the demo a fresh folder and, on a cluster, topics of its own.
func (c *runCommand) setDemoApart() error {
	if c.Inbox.DatabaseURL != "" {
		return errors.New("--demo would send the events in your --database-url to the demo's topics; leave one of the two out")
	}
	c.DataDir = filepath.Join(c.DataDir, "hubbub-demo")
	if len(c.Kafka.Brokers) > 0 {
		c.Kafka.TopicPrefix, c.Kafka.MessagesTopic = c.Kafka.TopicPrefix+"-demo", ""
	}
	if err := os.RemoveAll(c.DataDir); err != nil {
		return err
	}
	return os.Mkdir(c.DataDir, 0o700)
}

func (c *runCommand) newApp(ctx context.Context, log *slog.Logger, guards guards, address net.Addr) (*app, error) {
	app := newApp(ctx, log)
	app.roles, app.guards = c.Roles, guards
	app.dataDir, app.url = c.DataDir, guards.scheme()+"://"+dialable(address.String())
	app.sessionTimeout, app.atLeastOnce = c.SessionTimeout, c.AtLeastOnce
	var err error
	if app.ownRegistry = c.Registry.URL == "" || app.has("registry"); app.ownRegistry {
		app.registry = schemas.NewRegistry(app.url, schemas.WithHTTPClient(&http.Client{Transport: inProcess{app.mux}}))
	} else if app.registry, err = c.Registry.client(); err != nil {
		return nil, err
	}
	if app.instance, err = instanceName(c.DataDir); err != nil {
		return nil, err
	}
	if app.cluster, err = c.Kafka.Cluster(); err != nil {
		return nil, err
	}
	app.cluster.Partitions = int32(c.Partitions)
	app.guards.web.Topics = app.cluster.Topics
	if len(c.Kafka.Brokers) > 0 {
		return app, nil
	}
	app.broker, err = embedded.Start(embedded.Options{
		Dir: filepath.Join(c.DataDir, "kafka"), Listen: c.KafkaListen, Throwaway: c.throwaway || c.PlayDemo, Log: log,
	})
	if err != nil {
		return nil, err
	}
	app.cluster.Brokers, app.cluster.Embedded = []string{dialable(app.broker.Address())}, true
	return app, nil
}

// dialable replaces "all interfaces" in an address that we listen on.
func dialable(address string) string {
	if host, port, _ := net.SplitHostPort(address); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
