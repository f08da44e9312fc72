package connectors

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
	"hubbub/internal/transactions"
)

// stopGrace is how long a write may go on after its owner was told to stop.
const stopGrace = 3 * time.Second

// A writer holds a named right to write. On a cluster, opening one ends the
// open transaction of the last holder of that name, and fences it.
type writer struct {
	client        *kgo.Client
	transactional bool
	seals         transactions.Seals
	close         func()
}

func openWriter(ctx context.Context, cluster *kafka.Cluster, name string) (*writer, error) {
	options := []kgo.Opt{kgo.ProducerLinger(0)}
	if !cluster.Embedded {
		options = append(options, kgo.TransactionalID(cluster.Topics.Group(name)), kgo.TransactionTimeout(transactions.Timeout))
	}
	client, err := cluster.Client(options...)
	if err != nil {
		return nil, err
	}
	w := &writer{client: client, transactional: !cluster.Embedded, close: sync.OnceFunc(client.Close)}
	if w.seals, err = cluster.Seals(ctx, client); err == nil {
		err = w.seals.TakeOver(ctx, client)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

// write has each step acknowledged before the next begins, which is all that
// orders them on the embedded broker. After an error the writer is of no use.
func (w *writer) write(ctx context.Context, steps ...[]*kgo.Record) error {
	// Some of the client's waits end only with the client.
	defer context.AfterFunc(ctx, w.close)()
	if w.transactional {
		if err := w.client.BeginTransaction(); err != nil {
			return err
		}
	}
	for _, records := range steps {
		if err := produce(ctx, w.client, records); err != nil {
			return err
		}
	}
	if w.transactional {
		return w.seals.Commit(ctx, w.client)
	}
	return nil
}

// produce differs from ProduceSync in that it returns when ctx ends, also with a request under way.
func produce(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	results := make(chan error, len(records))
	// A record whose context ends would take other callers' records down with it.
	lasting := context.WithoutCancel(ctx)
	for _, record := range records {
		client.Produce(lasting, record, func(_ *kgo.Record, err error) { results <- err })
	}
	for range records {
		select {
		case err := <-results:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// withGrace gives a context that ends stopGrace after its parent.
func withGrace(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(stopGrace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
