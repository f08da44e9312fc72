package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"hubbub/outbox"
)

type order struct {
	ID    string `json:"id"`
	Item  string `json:"item"`
	Cents int64  `json:"cents"`
}

const creditLimit = 100_000

var (
	errNoCredit = fmt.Errorf("an order may cost at most %d cents", creditLimit)
	orderID     = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// place saves the order and its event, or neither.
func place(ctx context.Context, db *sql.DB, o order) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	result, err := tx.ExecContext(ctx, "INSERT INTO orders (id, item, cents) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", o.ID, o.Item, o.Cents)
	if err != nil {
		return err
	}
	// A client that got no answer sends its order again.
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return err
	}
	payload, err := json.Marshal(o)
	if err != nil {
		return err
	}
	if err := outbox.Add(ctx, tx, outbox.Event{AggregateType: "order", AggregateID: o.ID, Type: "ORDER_CREATED", Payload: payload}); err != nil {
		return err
	}
	// Checked last, to show that a rollback takes the event with it.
	if o.Cents > creditLimit {
		return errNoCredit
	}
	return tx.Commit()
}

func runOrders(ctx context.Context, s *settings) error {
	db, err := s.database("orders")
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, item text NOT NULL, cents bigint NOT NULL)"); err != nil {
		return err
	}
	if _, err := outbox.Open(ctx, db); err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		var o order
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4096)).Decode(&o)
		o.ID = cmp.Or(o.ID, uuid.NewString())
		if err != nil || o.Item == "" || o.Cents <= 0 || !orderID.MatchString(o.ID) || strings.ContainsRune(o.Item, 0) {
			refuse(w, http.StatusBadRequest, `an order is {"item": "tea", "cents": 450}, with an optional "id" of letters and digits`)
			return
		}
		switch err := place(r.Context(), db, o); {
		case errors.Is(err, errNoCredit):
			refuse(w, http.StatusUnprocessableEntity, err.Error())
		case err != nil:
			slog.Warn("cannot place an order", "error", err)
			refuse(w, http.StatusServiceUnavailable, "try again")
		default:
			answer(w, http.StatusCreated, o)
		}
	})
	fmt.Printf("Place an order:    curl http://%s/orders -d '{\"item\":\"tea\",\"cents\":450}'\n", s.Listen)
	return serve(ctx, s.Listen, mux)
}

func runRelay(ctx context.Context, s *settings) error {
	db, err := s.database("orders")
	if err != nil {
		return err
	}
	defer db.Close()
	box, err := outbox.Open(ctx, db)
	if err != nil {
		return err
	}
	return box.Relay(ctx, outbox.RelayOptions{
		Kafka: s.kafka, Topic: s.eventsTopic(), CheckpointTopic: s.TopicPrefix + ".outbox-checkpoints",
		Source: "shop/orders", AtLeastOnce: s.atLeastOnce, Upkeep: outbox.Upkeep{Lease: s.Lease},
	})
}
