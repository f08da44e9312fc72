package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/inbox"
)

// charge does not look for an earlier payment, and the table has no key that
// would refuse a second one: the inbox alone sees to that.
func charge(ctx context.Context, tx *sql.Tx, event inbox.Event) error {
	if event.Source != "shop/orders" || event.Type != "ORDER_CREATED" {
		return nil
	}
	var o order
	if err := json.Unmarshal(event.Data, &o); err != nil {
		return inbox.Permanent(err)
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO payments (order_id, cents) VALUES ($1, $2)", o.ID, o.Cents)
	return err
}

func runPayments(ctx context.Context, s *settings) error {
	db, err := s.database("payments")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS payments (order_id text NOT NULL, cents bigint NOT NULL)"); err != nil {
		return err
	}
	box, err := inbox.Open(ctx, db, inbox.Options{})
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /payments", func(w http.ResponseWriter, r *http.Request) {
		var count, cents int64
		if err := db.QueryRowContext(r.Context(), "SELECT count(*), coalesce(sum(cents), 0) FROM payments").Scan(&count, &cents); err != nil {
			refuse(w, http.StatusServiceUnavailable, "try again")
			return
		}
		answer(w, http.StatusOK, map[string]int64{"payments": count, "cents": cents})
	})
	fmt.Printf("See what was paid: curl http://%s/payments\n", s.PaymentsListen)

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error {
		return box.Consume(ctx, inbox.ConsumeOptions{
			// Under a fixed instance id, a restart takes over at once. Replicas would need one each.
			Kafka: slices.Concat(s.kafka, []kgo.Opt{kgo.InstanceID("payments"), kgo.AutoCommitInterval(time.Second)}),
			Group: s.TopicPrefix + ".example-payments", Topics: []string{s.eventsTopic()},
		})
	})
	running.Go(func() error { return box.Work(ctx, inbox.WorkOptions{Upkeep: inbox.Upkeep{Lease: s.Lease}}, charge) })
	running.Go(func() error { return serve(ctx, s.PaymentsListen, mux) })
	return running.Wait()
}
