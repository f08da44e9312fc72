package schemas_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/riferrei/srclient"
	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

func TestAnOutageSaysNothingAboutTheRecord(t *testing.T) {
	address := testkit.RegistryURL(t)
	encoder, err := schemas.NewRegistry(address).Encoder(t.Context(), "hubbub.messages")
	require.NoError(t, err)
	value, err := encoder.Encode(fullMessage)
	require.NoError(t, err)

	target, err := url.Parse(address)
	require.NoError(t, err)
	var answer atomic.Pointer[http.HandlerFunc]
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*answer.Load())(w, r) }))
	defer proxy.Close()
	registry := schemas.NewRegistry(strings.Replace(proxy.URL, "://", "://user:secret@", 1))

	says := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status); _, _ = io.WriteString(w, body) }
	}
	for name, outage := range map[string]http.HandlerFunc{
		"a proxy's 502":        says(502, "<html>Bad Gateway"),
		"a proxy's 404":        says(404, "not found"),
		"a login page":         says(200, "<html>Sign in"),
		"other JSON":           says(200, "{}"),
		"no permission":        says(401, `{"error_code":40101,"message":"Unauthorized"}`),
		"an endless answer":    says(200, `{"schema":"`+strings.Repeat("x", 9<<20)+`"}`),
		"a dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		answer.Store(&outage)
		_, err := registry.Decode(t.Context(), value)
		require.ErrorContains(t, err, proxy.URL, name)
		require.NotErrorIs(t, err, schemas.ErrBadRecord, name)
		require.NotContains(t, err.Error(), "secret", name)
	}

	for _, state := range []http.HandlerFunc{httputil.NewSingleHostReverseProxy(target).ServeHTTP, says(502, "a known schema needs no registry")} {
		answer.Store(&state)
		message, err := registry.Decode(t.Context(), value)
		require.NoError(t, err)
		require.Equal(t, fullMessage, message)
	}
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }))
	defer silent.Close()
	require.ErrorIs(t, schemas.NewRegistry(silent.URL).Ping(ctx), context.Canceled)
}

func TestAnUnknownIDIsAskedForAgain(t *testing.T) {
	producer := newOtherProducer(t)
	require.NoError(t, producer.Ping(t.Context()))
	value := []byte("\x00\x00\x00\x00\x01\x06tea")
	_, err := producer.Decode(t.Context(), value)
	require.ErrorIs(t, err, schemas.ErrBadRecord)
	producer.header(avroRecord(messageField), srclient.Avro)
	message, err := producer.Decode(t.Context(), value)
	require.NoError(t, err)
	require.Equal(t, "tea", message.Text)
}

func TestAnIncompatibleSubjectIsNamed(t *testing.T) {
	producer := newOtherProducer(t)
	_, err := producer.client.CreateSchema("chat-value", `"long"`, srclient.Avro)
	require.NoError(t, err)
	_, err = producer.Encoder(t.Context(), "chat")
	require.ErrorContains(t, err, "incompatible with subject chat-value")
}
