package rocketchat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"hubbub/connectors/rocketchat"
	"hubbub/internal/connecttest"
	"hubbub/internal/rocketchat/rctest"
	"hubbub/internal/testkit"
	"hubbub/schemas"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	settings map[string]string
	words    map[string]int
)

// A rig has a chat server and the connector in its runtime.
type rig struct {
	*testing.T
	server   *rctest.Server
	kafka    *testkit.Kafka
	registry *schemas.Registry
	metrics  *prometheus.Registry
	worker   *connecttest.Worker
}

func startServer(t *testing.T, options rctest.Options) *rctest.Server {
	server := rctest.Start(options)
	t.Cleanup(server.Close)
	return server
}

func newRig(t *testing.T, options rctest.Options) *rig {
	t.Parallel()
	r := &rig{T: t, server: startServer(t, options), kafka: testkit.FakeKafka(t)}
	r.registry = schemas.NewRegistry(r.kafka.RegistryURL(t))
	r.resume()
	return r
}

// resume starts a runtime, which has nothing of the last one but what is in Kafka.
func (r *rig) resume() {
	r.metrics = prometheus.NewRegistry()
	r.worker = connecttest.Start(r, r.kafka.Cluster, rocketchat.Plugin(r.registry, r.metrics))
}

func (r *rig) stop() { r.worker.Stop() }

// config leaves the periodic work off, so that no test passes by its help unless it asks.
func (r *rig) config(changes settings) settings {
	const hour = "3600000"
	config := settings{
		"connector.class": "RocketChatSourceConnector", "rc.endpoint.url": r.server.URL,
		"rc.endpoint.user": rctest.User, "rc.endpoint.password": rctest.Password,
		"rc.sync.interval.ms": hour, "rc.rooms.interval.ms": hour, "rc.backoff.max.ms": "300",
	}
	maps.Copy(config, changes)
	return config
}

// start creates the connector, or changes it.
func (r *rig) start(changes settings) {
	code, answer := r.worker.Do("PUT", "/connectors/chat/config", r.config(changes))
	require.Contains(r, []int{http.StatusCreated, http.StatusOK}, code, answer)
}

func (r *rig) importHistory(roomID, text string, n int) {
	for i := range n {
		r.server.Import(rctest.Message{RoomID: roomID, Text: text, SentAt: r.server.Now().Add(-time.Duration(i+2) * time.Hour)})
	}
}

func (r *rig) await(done func() bool, otherwise string) {
	r.Helper()
	testkit.Eventually(r, func() error {
		if !done() {
			return errors.New(otherwise)
		}
		return nil
	})
}

// awaitLive waits until the rooms are subscribed and their history is read.
func (r *rig) awaitLive(roomIDs ...string) {
	r.Helper()
	for _, id := range roomIDs {
		r.awaitHistory(id)
		r.await(func() bool { return r.server.Subscriptions(id) == 1 }, "the room has not one subscription")
	}
}

func (r *rig) awaitHistory(roomID string) {
	r.Helper()
	r.await(func() bool {
		left := r.position(roomID).HistoryLeft
		return !left.IsZero() && left.Year() < 2020
	}, "the room's history is not read")
}

func (r *rig) awaitStatus(state string, fragments ...string) string {
	r.Helper()
	return r.worker.Await("chat", state, fragments...).Trace
}

func (r *rig) awaitHealthy() {
	r.Helper()
	r.await(func() bool { return r.awaitStatus("RUNNING") == "" }, "the status still shows trouble")
}

type position struct{ Synced, HistoryLeft time.Time }

func (r *rig) position(roomID string) position {
	var answer struct {
		Offsets []struct {
			Partition struct{ Room string }
			Offset    position
		}
	}
	require.NoError(r, json.Unmarshal([]byte(r.worker.Expect(http.StatusOK, "GET", "/connectors/chat/offsets", nil)), &answer))
	for _, entry := range answer.Offsets {
		if entry.Partition.Room == roomID {
			return entry.Offset
		}
	}
	return position{}
}

func (r *rig) metric(name string) (sum float64) {
	families, err := r.metrics.Gather()
	require.NoError(r, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "hubbub_rocketchat_"+name {
				sum += series.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// refuseMessages makes Kafka turn down writes to the messages topic in a way that clients retry.
func (r *rig) refuseMessages() (refusals func() int, mend func()) {
	fault := r.kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: r.kafka.Topics.Messages, Err: kerr.NotEnoughReplicas, Count: -1})
	return fault.Hits, fault.Remove
}

// messages gives all records of the topic, in order per id.
func (r *rig) messages() (messages []schemas.Message) {
	for _, record := range r.kafka.Records(r, r.kafka.Topics.Messages) {
		m, err := r.registry.Decode(r.Context(), record.Value)
		require.NoError(r, err)
		require.Equal(r, m.ID, string(record.Key))
		messages = append(messages, m)
	}
	return messages
}

// standing applies the topic's contract: the newest version of an id stands, and a delete beats them all.
func (r *rig) standing() map[string]schemas.Message {
	standing := map[string]schemas.Message{}
	for _, m := range r.messages() {
		if old := standing[m.ID]; !old.Deleted && (m.Deleted || !m.UpdatedAt.Before(old.UpdatedAt)) {
			standing[m.ID] = m
		}
	}
	return standing
}

func (r *rig) expect(want words) {
	r.Helper()
	testkit.Eventually(r, func() error {
		got := words{}
		for _, m := range r.standing() {
			for word := range strings.FieldsSeq(m.Text) {
				if m.Type == "" && !m.Deleted {
					got[word]++
				}
			}
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the topic holds %v, not %v", got, want)
		}
		return nil
	})
}
