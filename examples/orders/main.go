// Command orders is two services that lose no event between them. The order
// service announces each order through its outbox, and the payment service
// charges it, once, through its inbox.
//
//	go run ./examples/orders
package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/embedded"
	"hubbub/internal/kafka"
	"hubbub/internal/topics"
)

type settings struct {
	Roles          []string      `help:"What this process runs: ${enum}." enum:"orders,relay,payments" default:"orders,relay,payments"`
	DatabaseURL    string        `help:"PostgreSQL for both services. Without it, each has an SQLite file in --data-dir." placeholder:"URL"`
	DataDir        string        `help:"Folder for SQLite and the example's own broker." default:"${data}" type:"path"`
	Brokers        []string      `help:"Kafka, such as a running Hubbub's 127.0.0.1:9092. Without it, the example starts a broker." placeholder:"HOST:PORT"`
	TopicPrefix    string        `help:"Start of the topics' names." default:"hubbub"`
	Listen         string        `help:"Address of the order service." default:"127.0.0.1:8090"`
	PaymentsListen string        `help:"Address of the payment service." default:"127.0.0.1:8091"`
	Lease          time.Duration `help:"How long a relay or worker that has died keeps its successor waiting." default:"5s"`

	kafka       []kgo.Opt
	atLeastOnce bool
}

func main() {
	cache, _ := os.UserCacheDir()
	var s settings
	command := kong.Parse(&s, kong.Name("orders"), kong.Vars{"data": filepath.Join(cache, "hubbub-orders-example")})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(s.run(ctx))
}

func (s *settings) run(ctx context.Context) error {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return err
	}
	if len(s.Brokers) == 0 {
		broker, err := s.startBroker()
		if err != nil {
			return err
		}
		defer broker.Close()
		s.Brokers = []string{broker.Address()}
	}
	s.kafka = []kgo.Opt{kgo.SeedBrokers(s.Brokers...)}
	// Hubbub's embedded broker takes no transactions. The inbox drops the repeats that a crash may then cause.
	var err error
	cluster := &kafka.Cluster{Brokers: s.Brokers}
	if cluster.Embedded, err = cluster.Probe(ctx); err != nil {
		return err
	}
	s.atLeastOnce = cluster.Embedded
	if err := cluster.EnsureTopics(ctx, topics.Spec{Name: s.eventsTopic(), Retention: 7 * 24 * time.Hour}); err != nil {
		return err
	}

	roles := map[string]func(context.Context, *settings) error{"orders": runOrders, "relay": runRelay, "payments": runPayments}
	running, ctx := errgroup.WithContext(ctx)
	for _, name := range s.Roles {
		running.Go(func() error { return roles[name](ctx, s) })
	}
	return running.Wait()
}

func (s *settings) eventsTopic() string { return s.TopicPrefix + ".events" }

type ownBroker struct {
	*embedded.Broker
	lock *flock.Flock
}

func (s *settings) startBroker() (*ownBroker, error) {
	lock := flock.New(filepath.Join(s.DataDir, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, fmt.Errorf("the example already runs in %s; processes that work together need --brokers", s.DataDir))
	}
	broker, err := embedded.Start(embedded.Options{Dir: filepath.Join(s.DataDir, "kafka"), Listen: "127.0.0.1:0", Log: slog.Default()})
	return &ownBroker{broker, lock}, err
}
