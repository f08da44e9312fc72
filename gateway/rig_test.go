package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

// noon is where the tests' clock starts.
var noon = time.Date(2026, 3, 10, 12, 0, 30, 0, time.UTC)

type counts = map[string]int64

// clock moves only when a test says so.
type clock struct{ passed atomic.Int64 }

func (c *clock) now() time.Time          { return noon.Add(time.Duration(c.passed.Load())) }
func (c *clock) advance(d time.Duration) { c.passed.Add(int64(d)) }

// rig is a gateway on a broker, to which the test writes as the processors would.
type rig struct {
	*Gateway
	clock
	t        testing.TB
	kafka    *testkit.Kafka
	writer   *kgo.Client
	url      string
	client   Client
	registry *prometheus.Registry
	shutDown func()
	written  map[[2]string]int64
}

func newRig(t testing.TB, config Config) *rig { return newRigOn(t, testkit.FakeKafka(t), config) }

func newRigOn(t testing.TB, kafka *testkit.Kafka, config Config) *rig {
	t.Helper()
	r := &rig{t: t, kafka: kafka, writer: kafka.NewClient(t), registry: prometheus.NewRegistry(), written: map[[2]string]int64{}}
	config.Cluster, config.Metrics, config.Log, config.now = kafka.Cluster, r.registry, slog.New(slog.DiscardHandler), r.now
	var err error
	r.Gateway, err = New(config)
	require.NoError(t, err)
	mux := http.NewServeMux()
	r.Mount(mux)
	server := httptest.NewServer(mux)
	r.url, r.client = server.URL, Client{URL: server.URL}

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- r.Run(ctx) }()
	r.shutDown = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-stopped)
		server.Close()
	})
	t.Cleanup(r.shutDown)
	return r
}

// produce returns once the gateway has read the records.
func (r *rig) produce(records ...*kgo.Record) {
	r.t.Helper()
	require.NoError(r.t, r.writer.ProduceSync(r.t.Context(), records...).FirstErr())
	for _, tail := range r.tails() {
		require.NoError(r.t, tail.Sync(r.t.Context()))
	}
}

func countRecord(topic, key string, count int64) *kgo.Record {
	record := &kgo.Record{Topic: topic, Key: []byte(key)}
	if count != 0 {
		record.Value = schemas.EncodeCount(count)
	}
	return record
}

// set writes all-time counts.
func (r *rig) set(words counts) {
	r.t.Helper()
	var records []*kgo.Record
	for word, count := range words {
		records = append(records, countRecord(r.kafka.Topics.Words, word, count))
	}
	r.produce(records...)
}

// say counts words that were said some time before the clock's present. Negative counts take them back.
func (r *rig) say(roomID string, ago time.Duration, words counts) {
	r.t.Helper()
	var records []*kgo.Record
	add := func(topic, key string, delta int64) {
		r.written[[2]string{topic, key}] += delta
		records = append(records, countRecord(topic, key, r.written[[2]string{topic, key}]))
	}
	for word, delta := range words {
		add(r.kafka.Topics.Words, word, delta)
		add(r.kafka.Topics.RoomWords, schemas.RoomWord{RoomID: roomID, Word: word}.Key(), delta)
		add(r.kafka.Topics.RoomWords, schemas.RoomWord{Minute: r.now().Add(-ago), RoomID: roomID, Word: word}.Key(), delta)
	}
	r.produce(records...)
}

func (r *rig) nameRoom(id, name string) {
	r.t.Helper()
	value, err := json.Marshal(schemas.Room{Name: name, Kind: "public"})
	require.NoError(r.t, err)
	r.produce(&kgo.Record{Topic: r.kafka.Topics.Rooms, Key: []byte(id), Value: value})
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (r *rig) request(method, path string, header http.Header) answer {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, nil)
	require.NoError(r.t, err)
	maps.Copy(request.Header, header)
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (r *rig) get(path string) string {
	r.t.Helper()
	got := r.request(http.MethodGet, path, nil)
	require.Equal(r.t, http.StatusOK, got.status, got.body)
	return got.body
}

func (r *rig) words(query string) counts {
	r.t.Helper()
	return testkit.ParseWords(r.t, []byte(r.get("/api/words"+query)))
}

// tryDial gives no socket, but the status, if the gateway refuses.
func (r *rig) tryDial(path string, header http.Header) (*websocket.Conn, int) {
	r.t.Helper()
	conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(r.url, "http")+path, header)
	require.NotNil(r.t, response, "%v", err)
	defer response.Body.Close()
	if conn != nil {
		r.t.Cleanup(func() { _ = conn.Close() })
		require.NoError(r.t, conn.SetReadDeadline(time.Now().Add(testkit.Patience)))
	}
	return conn, response.StatusCode
}

func (r *rig) dial(path string) *websocket.Conn {
	r.t.Helper()
	conn, status := r.tryDial(path, nil)
	require.Equal(r.t, http.StatusSwitchingProtocols, status)
	return conn
}

// watcher keeps the table that a socket's frames describe.
type watcher struct {
	t     testing.TB
	conn  *websocket.Conn
	words counts
	bytes int
}

// watch connects and reads the first frame.
func (r *rig) watch(query string) *watcher {
	r.t.Helper()
	w := &watcher{t: r.t, conn: r.dial("/consumer" + query), words: counts{}}
	w.read()
	return w
}

func (w *watcher) read() []Entry {
	w.t.Helper()
	kind, data, err := w.conn.ReadMessage()
	require.NoError(w.t, err, "with %d words: %.300s", len(w.words), fmt.Sprint(w.words))
	require.Equal(w.t, websocket.TextMessage, kind)
	require.LessOrEqual(w.t, len(data), maxFrameBytes)
	var entries []Entry
	require.NoError(w.t, json.Unmarshal(data, &entries))
	require.NotNil(w.t, entries)
	for _, e := range entries {
		if w.words[e.Word] = e.Count; e.Count == 0 {
			delete(w.words, e.Word)
		}
	}
	w.bytes += len(data)
	return entries
}

// await reads until the socket's table is the wanted one.
func (w *watcher) await(want counts) {
	w.t.Helper()
	for !maps.Equal(w.words, want) {
		w.read()
	}
}

// metric sums up a metric over its labels.
func (r *rig) metric(name string) (sum float64) {
	r.t.Helper()
	families, err := r.registry.Gather()
	require.NoError(r.t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == name {
				sum += m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	return sum
}

func (r *rig) awaitMetric(name string, want float64) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if got := r.metric(name); got != want {
			return fmt.Errorf("%s is %v, not %v", name, got, want)
		}
		return nil
	})
}
