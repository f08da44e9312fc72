package gateway

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"hubbub/internal/testkit"
)

func TestASocketGetsTheViewAndThenOnlyChanges(t *testing.T) {
	r := newRig(t, Config{})
	early := r.watch("")
	require.Empty(t, early.words)
	r.set(counts{"tea": 5, "milk": 4, "sugar": 1})
	early.await(counts{"tea": 5, "milk": 4, "sugar": 1})

	late, best := r.watch(""), r.watch("?top=2")
	require.Equal(t, early.words, late.words)
	require.Equal(t, counts{"tea": 5, "milk": 4}, best.words)

	r.set(counts{"tea": 0})
	require.Equal(t, []Entry{{Word: "tea"}}, late.read())
	require.Equal(t, []Entry{{Word: "sugar", Count: 1}, {Word: "tea"}}, best.read())
	r.set(counts{"kafka": 2})
	require.Equal(t, []Entry{{Word: "kafka", Count: 2}, {Word: "sugar"}}, best.read())
}

func TestALargeTableComesInSeveralFramesWithoutAGap(t *testing.T) {
	r := newRig(t, Config{})
	word := func(i int) string { return fmt.Sprintf("%0200d", i) }
	want := counts{}
	for i := range 40_000 {
		want[word(i)] = 1
	}
	r.set(want)

	// The socket's buffers are smaller than the table, so these changes fall among its pages.
	socket := r.watch("")
	require.Less(t, len(socket.words), len(want))
	changes := counts{}
	for i := 0; i < 40_000; i += 100 {
		changes[word(i)], changes[word(i+1)], changes[word(-i-1)] = 0, 2, 3
	}
	r.set(changes)
	maps.Copy(want, changes)
	maps.DeleteFunc(want, func(_ string, count int64) bool { return count == 0 })
	socket.await(want)
}

func TestAThousandSocketsVanishWithoutATrace(t *testing.T) {
	r := newRig(t, Config{})
	r.set(counts{"tea": 1})
	admin := kadm.NewClient(r.writer)
	_, err := admin.ListGroups(t.Context())
	require.NoError(t, err)
	baseline := runtime.NumGoroutine()

	var conns []*websocket.Conn
	for i := range 1000 {
		conns = append(conns, r.dial([]string{"/consumer", "/consumer?top=10", "/consumer?window=1h"}[i%3]))
	}
	for range 5 {
		conns = append(conns, r.dial("/topics/hubbub.words"))
	}
	require.EqualValues(t, 1005, r.metric("hubbub_gateway_sockets"))
	require.EqualValues(t, 3, r.metric("hubbub_gateway_views"))
	for _, conn := range conns {
		_, _, err := conn.ReadMessage()
		require.NoError(t, err)
		require.NoError(t, conn.NetConn().(*net.TCPConn).SetLinger(0))
		require.NoError(t, conn.Close())
	}

	r.awaitMetric("hubbub_gateway_sockets", 0)
	require.Zero(t, r.metric("hubbub_gateway_views"))
	testkit.Eventually(t, func() error {
		// The shared Kafka clients open some connections on first use, and the broker in this process serves them.
		const spare = 8
		if now := runtime.NumGoroutine(); now > baseline+spare {
			return fmt.Errorf("%d goroutines, from %d", now, baseline)
		}
		return nil
	})
	groups, err := admin.ListGroups(t.Context())
	require.NoError(t, err)
	require.Empty(t, groups)
}

func TestOneOfAHundredClientsStopsReading(t *testing.T) {
	const rounds, wordBytes = 30, 10_000
	r := newRig(t, Config{})
	var others []*websocket.Conn
	for range 99 {
		others = append(others, r.watch("?top=5").conn)
	}
	stalled := r.watch("?top=5")
	require.NoError(t, stalled.conn.NetConn().(*net.TCPConn).SetReadBuffer(64<<10))

	want := counts{}
	for round := range int64(rounds) {
		for _, letter := range []string{"a", "b", "c", "d"} {
			want[strings.Repeat(letter, wordBytes)] = round + 1
		}
		r.set(want)
		want["round"] = round + 1000
		r.set(counts{"round": want["round"]})
		marker := fmt.Sprintf(`{"word":"round","count":%d}`, want["round"])
		for _, conn := range others {
			for current := false; !current; {
				_, data, err := conn.ReadMessage()
				require.NoError(t, err)
				current = strings.Contains(string(data), marker)
			}
		}
	}

	r.store.lock()
	f := r.hub.feeds[view{scope: allRooms, top: 5}]
	f.mu.Lock()
	kept, encoded := len(f.changedAt), len(f.updates)
	f.mu.Unlock()
	r.store.unlock()
	require.LessOrEqual(t, kept, len(want), "each word is kept once, however often it has changed")
	require.LessOrEqual(t, encoded, 3)

	require.Equal(t, want, r.watch("?top=5").words, "after reconnecting")
	stalled.await(want)
	require.Less(t, stalled.bytes, rounds*4*wordBytes/2, "the updates that it missed were merged")
}

func TestSocketsAreLimited(t *testing.T) {
	r := newRig(t, Config{MaxSockets: 2})
	first, talker := r.watch(""), r.watch("")
	_, status := r.tryDial("/consumer", nil)
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.EqualValues(t, 1, r.metric("hubbub_gateway_refused_total"))

	require.NoError(t, first.conn.WriteMessage(websocket.TextMessage, []byte("hello")))
	require.NoError(t, talker.conn.WriteMessage(websocket.TextMessage, make([]byte, maxIncomingBytes+1)))
	_, _, err := talker.conn.ReadMessage()
	require.True(t, websocket.IsCloseError(err, websocket.CloseMessageTooBig), "%v", err)
	r.awaitMetric("hubbub_gateway_sockets", 1)
	r.watch("")
	r.set(counts{"tea": 1})
	first.await(counts{"tea": 1})
}

func TestStoppingClosesTheSockets(t *testing.T) {
	r := newRig(t, Config{})
	conns := []*websocket.Conn{r.watch("").conn, r.dial("/topics/hubbub.words")}
	r.shutDown()
	for _, conn := range conns {
		_, _, err := conn.ReadMessage()
		require.True(t, websocket.IsCloseError(err, websocket.CloseGoingAway), "%v", err)
	}
}
