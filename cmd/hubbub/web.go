package main

import (
	"context"
	"crypto/tls"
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
	headerTimeout = 10 * time.Second
	// WebSockets are free of these two, and keep deadlines of their own.
	readTimeout  = 2 * time.Minute
	writeTimeout = 3 * time.Minute

	idleTimeout     = 2 * time.Minute
	maxHeaderBytes  = 64 << 10
	shutdownTimeout = 10 * time.Second
)

// webServer serves the roles' routes and the probes. Requests wait in the
// listener's queue during a normal start; one that hangs on Kafka calls serve early.
type webServer struct {
	server, probes *http.Server
	serve, close   func()
	serving        sync.WaitGroup
	opened         atomic.Bool
}

var errStarting = errors.New("not all roles have started")

func newWebServer(app *app, listener net.Listener, probeAddress string) (*webServer, error) {
	w := &webServer{}
	probes := http.NewServeMux()
	for _, mux := range []*http.ServeMux{app.mux, probes} {
		mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "alive") })
		mux.Handle("GET /readyz", app.health)
		mux.Handle("GET /metrics", promhttp.HandlerFor(app.metrics, promhttp.HandlerOpts{}))
	}
	app.addReadiness("start-up", func(context.Context) error {
		if !w.opened.Load() {
			return errStarting
		}
		return nil
	})
	w.server, w.probes = newServer(app.guards.web.Guard(w.onceOpened(app.mux)), app.log), newServer(probes, app.log)
	if probeAddress != "" {
		probeListener, err := net.Listen("tcp", probeAddress)
		if err != nil {
			return nil, fmt.Errorf("cannot serve the probes: %w; choose another address with --probe-listen", err)
		}
		w.serving.Go(func() { _ = w.probes.Serve(probeListener) })
	}
	if app.guards.webTLS != nil {
		listener = tls.NewListener(listener, app.guards.webTLS)
	}
	w.serve = sync.OnceFunc(func() { w.serving.Go(func() { _ = w.server.Serve(listener) }) })
	w.close = sync.OnceFunc(w.shutDown)
	return w, nil
}

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
}

// onceOpened answers 503 during the start, as a 404 would tell clients that a route to come does not exist.
func (w *webServer) onceOpened(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if !w.opened.Load() {
			if _, route := mux.Handler(request); route == "" || request.URL.Path == "/api/status" {
				http.Error(response, errStarting.Error()+"; see /readyz", http.StatusServiceUnavailable)
				return
			}
		}
		mux.ServeHTTP(response, request)
	})
}

// open says that all routes are there.
func (w *webServer) open() {
	w.opened.Store(true)
	w.serve()
}

func (w *webServer) shutDown() {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if w.server.Shutdown(ctx) != nil {
		_ = w.server.Close()
	}
	_ = w.probes.Close()
	w.serving.Wait()
}
