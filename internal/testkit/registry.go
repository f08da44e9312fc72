package testkit

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/registry"
)

// RegistryURL starts an empty schema registry on a broker of its own, which
// faults injected into the test's Kafka do not reach.
func RegistryURL(t testing.TB) string {
	t.Helper()
	return FakeKafka(t).RegistryURL(t)
}

// RegistryURL starts an instance of the built-in registry on this cluster.
func (k *Kafka) RegistryURL(t testing.TB) string {
	t.Helper()
	server, err := registry.New(k.Cluster, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = server.Run(t.Context()) })
	t.Cleanup(running.Wait)

	mux := http.NewServeMux()
	server.Mount(mux)
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	return web.URL
}
