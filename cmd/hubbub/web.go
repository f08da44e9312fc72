package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	headerTimeout   = 10 * time.Second
	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 64 << 10
	shutdownTimeout = 5 * time.Second
)

// webServer serves the roles' routes and the probes. Requests wait in the
// listener's queue during a normal start; one that hangs on Kafka calls serve early.
type webServer struct {
	server  *http.Server
	serve   func()
	serving sync.WaitGroup
	opened  atomic.Bool
}

var errStarting = errors.New("not all roles have started")

func newWebServer(app *app, listener net.Listener) *webServer {
	w := &webServer{}
	app.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "alive") })
	app.mux.Handle("GET /readyz", app.health)
	app.mux.Handle("GET /metrics", promhttp.HandlerFor(app.metrics, promhttp.HandlerOpts{}))
	app.addReadiness("start-up", func(context.Context) error {
		if !w.opened.Load() {
			return errStarting
		}
		return nil
	})

	w.server = &http.Server{
		Handler: http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
			if !w.opened.Load() {
				// A 404 would tell clients that a route to come does not exist.
				if _, route := app.mux.Handler(request); route == "" || request.URL.Path == "/api/status" {
					http.Error(response, errStarting.Error()+"; see /readyz", http.StatusServiceUnavailable)
					return
				}
			}
			app.mux.ServeHTTP(response, request)
		}),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(app.log.Handler(), slog.LevelWarn),
	}
	w.serve = sync.OnceFunc(func() { w.serving.Go(func() { _ = w.server.Serve(listener) }) })
	return w
}

// open says that all routes are there.
func (w *webServer) open() {
	w.opened.Store(true)
	w.serve()
}

func (w *webServer) close() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if w.server.Shutdown(ctx) != nil {
		_ = w.server.Close()
	}
	w.serving.Wait()
}
