package gateway

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const days = 24 * time.Hour

func TestWindowsHoldMessagesByTheirOwnTime(t *testing.T) {
	r := newRig(t, Config{})
	lastHour := r.watch("?window=1h")
	for word, ago := range map[string]time.Duration{
		"skewed": -4 * time.Minute, "now": 0, "edge": 59*time.Minute + 59*time.Second, "late": 62 * time.Minute,
		"yesterday": 25 * time.Hour, "old": 7*days + 2*time.Minute, "future": -400 * days,
	} {
		r.say("room", ago, counts{word: 1})
	}
	lastHour.await(counts{"skewed": 1, "now": 1, "edge": 1})
	require.Equal(t, lastHour.words, r.words("?window=1h"))
	require.Equal(t, counts{"skewed": 1, "now": 1, "edge": 1, "late": 1}, r.words("?window=24h"))
	require.Equal(t, counts{"skewed": 1, "now": 1, "edge": 1, "late": 1, "yesterday": 1}, r.words("?window=7D&room=room"))
	require.Len(t, r.words("?window=all"), 7)

	r.say("room", 25*time.Hour, counts{"yesterday": -1, "edited": 1})
	require.Equal(t, counts{"skewed": 1, "now": 1, "edge": 1, "late": 1, "edited": 1}, r.words("?window=7d&room=room"))
	require.NotContains(t, r.words("?window=24h"), "edited")
}

func TestWindowsMoveOnInSilence(t *testing.T) {
	r := newRig(t, Config{})
	r.say("room", 50*time.Minute, counts{"tea": 5})
	r.say("room", 0, counts{"tea": 1, "milk": 2})
	r.say("room", -3*time.Hour, counts{"early": 1})
	all, best := r.watch("?window=1h"), r.watch("?window=1h&room=room&top=1")
	require.Equal(t, counts{"tea": 6}, best.words)

	r.advance(15 * time.Minute)
	all.await(counts{"tea": 1, "milk": 2})
	best.await(counts{"milk": 2})
	r.advance(3 * time.Hour)
	all.await(counts{"early": 1})
	r.advance(9 * days)
	all.await(counts{})
	best.await(counts{})

	r.store.lock()
	defer r.store.unlock()
	require.Empty(t, r.store.windows.buckets)
}

func TestSumsThatNobodyUsesAreDropped(t *testing.T) {
	var c clock
	s := newStore(c.now)
	s.lock()
	s.table(allRooms, week)
	s.table(allRooms, hour).watchers++
	s.unlock()

	c.advance(10 * time.Minute)
	s.lock()
	defer s.unlock()
	require.Len(t, s.windows.sums[allRooms], 1)
	require.Contains(t, s.windows.sums[allRooms], hour.span())
}

func TestTrendingFindsTheUnusualWordNotTheFrequentOne(t *testing.T) {
	r := newRig(t, Config{})
	r.say("ops", 30*days, counts{"deploy": 900, "outage": 10, "lunch": 90})
	r.say("other", 30*days, counts{"outage": 5000})
	r.say("ops", -100*days, counts{"outage": 1000})
	r.say("ops", 0, counts{"deploy": 70, "outage": 20, "pager": 9, "typo": 1})

	entries, err := r.client.Words(t.Context(), Query{Room: "ops", Trending: true})
	require.NoError(t, err)
	// 2·(20·ln(20/E1) + 10·ln(10/E2)) with E1 = 100·30/1100 and E2 = 1000·30/1100; and 2·9·ln(11).
	require.Equal(t, []Entry{{"outage", 20, 59.6}, {"pager", 9, 43.2}}, entries)

	socket := r.watch("?room=ops&rank=trending&top=1")
	require.Equal(t, counts{"outage": 20}, socket.words)
	r.say("ops", 0, counts{"pager": 30})
	r.advance(trendEvery)
	socket.await(counts{"pager": 39})
	require.NoError(t, r.client.Hide(t.Context(), "pager"))
	socket.await(counts{"outage": 20})
	r.advance(2 * time.Hour)
	socket.await(counts{})
}

func TestTrendingWithoutHistoryGoesByCount(t *testing.T) {
	r := newRig(t, Config{})
	r.say("room", 0, counts{"tea": 2, "milk": 3, "once": 1})
	require.JSONEq(t, `[{"word":"milk","count":3,"score":3},{"word":"tea","count":2,"score":2}]`, r.get("/api/words?rank=trending"))
}
