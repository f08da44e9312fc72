package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"hubbub/internal/mailbox/dburl"
)

// database opens a service's database. Any *sql.DB on pgx or SQLite would do.
func (s *settings) database(service string) (*sql.DB, error) {
	if s.DatabaseURL != "" {
		return dburl.Open(s.DatabaseURL)
	}
	return dburl.Open("sqlite:" + filepath.Join(s.DataDir, service+".db"))
}

func serve(ctx context.Context, address string, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, cause string) {
	answer(w, status, map[string]string{"error": cause})
}
