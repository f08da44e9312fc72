//go:build system

package systemtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/gorilla/websocket"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hubbub/gateway"
	"hubbub/internal/connecttest"
	"hubbub/internal/testkit"
	"hubbub/outbox"
	"hubbub/schemas"
)

// stage is the whole product at work, with Kafka behind proxies: chat, subscriptions, an outbox and a viewer.
type stage struct {
	*fleet
	*cluster
	chat *chatter
	// gateway is never killed, so that one socket can watch throughout.
	gateway *testkit.Hubbub
	viewer  *viewer

	shop                   *pgxpool.Pool
	orders                 []string // the ids of the committed rows
	roomWatch, ordersWatch string   // the subscriptions
}

func setStage(t *testing.T, brokers, instances int, seed uint64) *stage {
	s := &stage{cluster: startCluster(t, brokers, 4*time.Second)}
	registry := testkit.RegistryURL(t)
	args := []string{"--brokers", strings.Join(s.proxied, ","), "--schema-registry", registry}
	s.fleet = startFleet(t, instances, seed, args...)
	s.gateway = testkit.StartHubbub(t, append(args, "--roles", "gateway")...)
	s.chat, s.viewer = newChatter(t, s.kafka, registry, seed), startViewer(t, s.gateway)

	subscribe := func(query string) string {
		return strings.TrimSpace(testkit.Output(t, "subscribe", "--grpc", s.instances[0].GRPCAddress, query))
	}
	s.roomWatch, s.ordersWatch = subscribe("room:room0"), subscribe("type:ORDER_*")
	database := testkit.SharedPostgres(t).NewDatabase(t)
	var err error
	s.shop, err = pgxpool.New(t.Context(), database)
	require.NoError(t, err)
	t.Cleanup(s.shop.Close)
	_, err = outbox.OpenPgx(t.Context(), s.shop)
	require.NoError(t, err)
	connecttest.NewAPI(t, s.instances[0].URL).Create("shop", map[string]string{"connector.class": "OutboxSourceConnector", "database.url": database})
	return s
}

// play keeps chat and orders coming until stop is called.
func (s *stage) play(messagesPerSecond int, tick time.Duration) (stop func()) {
	stopChat, stopOrders := s.chat.talkEvery(tick, messagesPerSecond), repeat(s.t, tick, s.order)
	return func() {
		stopChat()
		stopOrders()
	}
}

// order commits three rows, and rolls one back.
func (s *stage) order() error {
	for n := range 4 {
		id, ctx := uuid.NewString(), s.t.Context()
		tx, err := s.shop.Begin(ctx)
		if err != nil {
			return err
		}
		err = outbox.AddPgx(ctx, tx, outbox.Event{ID: uuid.MustParse(id), AggregateType: "order", AggregateID: id[:1], Type: "ORDER_CREATED"})
		if err != nil || n == 0 {
			err = errors.Join(err, tx.Rollback(ctx))
		} else if err = tx.Commit(ctx); err == nil {
			s.orders = append(s.orders, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) verify() {
	t := s.t
	testkit.Eventually(t, func() error {
		var unsent int
		if err := s.shop.QueryRow(t.Context(), "SELECT count(*) FROM outbox WHERE state <> 'done'").Scan(&unsent); err != nil || unsent > 0 {
			return fmt.Errorf("%d rows are unsent: %w", unsent, err)
		}
		return nil
	})
	for _, h := range append(s.instances, s.gateway) {
		if !assert.NoError(t, s.chat.compare(h)) {
			// This tells a loss from a status that showed no lag too soon.
			time.Sleep(10 * time.Second)
			t.Logf("wrong 10 s later: %v", s.chat.compare(h))
		}
	}
	words := s.gateway.Words("")
	testkit.Eventually(t, func() error { return s.viewer.compare(words) })

	inRoom, perAggregate := map[string]int64{}, map[string][]string{}
	for _, post := range s.chat.firstVersions {
		if post.RoomID == "room0" && post.Text != "" {
			inRoom[post.ID] = 1
		}
	}
	once := map[string]int64{}
	for _, id := range s.orders {
		once[id], perAggregate[id[:1]] = 1, append(perAggregate[id[:1]], id)
	}
	matched, sent := map[string]map[string]int64{s.roomWatch: {}, s.ordersWatch: {}}, map[string][]string{}
	s.eachEvent(s.kafka.Topics.Matches, func(key string, event schemas.Event) { matched[key][event.ID]++ })
	s.eachEvent(s.kafka.Topics.Events, func(key string, event schemas.Event) {
		if event.Type == "ORDER_CREATED" {
			sent[key] = append(sent[key], event.ID)
		}
	})
	assert.NoError(t, testkit.CompareCounts(inRoom, matched[s.roomWatch]), "matches of chat")
	assert.NoError(t, testkit.CompareCounts(once, matched[s.ordersWatch]), "matches of orders")
	assert.True(t, maps.EqualFunc(perAggregate, sent, slices.Equal), "each outbox row is there once, in its aggregate's order")
	assert.Empty(t, s.kafka.Records(t, s.kafka.Topics.DeadLetters))
	t.Logf("checked %d records of chat, %d words, %d matches and %d outbox rows", s.chat.sent, len(words), len(inRoom)+len(once), len(once))
}

func (s *stage) eachEvent(topic string, visit func(key string, event schemas.Event)) {
	for _, record := range s.kafka.Records(s.t, topic) {
		event, err := schemas.DecodeEvent(record)
		require.NoError(s.t, err)
		visit(string(record.Key), event)
	}
}

// viewer is one socket, which never reconnects.
type viewer struct {
	mu    sync.Mutex
	table map[string]int64
	ended error
}

func dialConsumer(h *testkit.Hubbub, query string) (*websocket.Conn, error) {
	socket, response, err := websocket.DefaultDialer.Dial(strings.Replace(h.URL, "http", "ws", 1)+"/consumer"+query, nil)
	if response != nil {
		_ = response.Body.Close()
	}
	return socket, err
}

func startViewer(t *testing.T, h *testkit.Hubbub) *viewer {
	socket, err := dialConsumer(h, "")
	require.NoError(t, err)
	v := &viewer{table: map[string]int64{}}
	var watching sync.WaitGroup
	t.Cleanup(func() { _ = socket.Close(); watching.Wait() })
	watching.Go(func() {
		for err == nil {
			var frame []gateway.Entry
			err = socket.ReadJSON(&frame)
			v.mu.Lock()
			for _, entry := range frame {
				if v.table[entry.Word] = entry.Count; entry.Count == 0 {
					delete(v.table, entry.Word)
				}
			}
			v.ended = err
			v.mu.Unlock()
		}
	})
	return v
}

func (v *viewer) compare(want map[string]int64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return errors.Join(v.ended, testkit.CompareCounts(want, v.table))
}
