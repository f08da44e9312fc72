package gateway

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestWordsComeByCountThenByWord(t *testing.T) {
	r := newRig(t, Config{})
	require.JSONEq(t, `[]`, r.get("/api/words"))
	r.set(counts{"tea": 2, "kafka": 300, "milk": 2, `<b>"\`: 1, "gone": 9})
	r.set(counts{"gone": 0})

	require.JSONEq(t, `[{"word":"kafka","count":300},{"word":"milk","count":2},{"word":"tea","count":2},{"word":"<b>\"\\","count":1}]`,
		r.get("/api/words"))
	require.Equal(t, counts{"kafka": 300, "milk": 2}, r.words("?top=2"))
	require.Len(t, r.words("?top=0&room=&window=&rank="), 4)
}

func TestOnlyCommittedCountsShow(t *testing.T) {
	r := newRig(t, Config{})
	producer := r.kafka.NewClient(t, kgo.TransactionalID("counting"))
	write := func(word string) {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), countRecord(r.kafka.Topics.Words, word, 7)).FirstErr())
	}
	write("aborted")
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	write("committed")
	lag, err := r.Lag(t.Context())
	require.NoError(t, err)
	require.Positive(t, lag)

	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	r.produce()
	lag, err = r.Lag(t.Context())
	require.NoError(t, err)
	require.Zero(t, lag, "a transaction marker is no lag")
	require.Equal(t, counts{"committed": 7}, r.words(""))
	require.NoError(t, r.Ready(t.Context()))
}

func TestUnreadableRecordsAreSkipped(t *testing.T) {
	r := newRig(t, Config{})
	topics := r.kafka.Topics
	r.produce(
		countRecord(topics.Words, "tea", 1),
		&kgo.Record{Topic: topics.Words, Key: []byte("tea"), Value: []byte("12")},
		countRecord(topics.Words, "tea", -4),
		countRecord(topics.Words, "not\xffutf8", 2),
		countRecord(topics.RoomWords, "no bars", 1),
		countRecord(topics.RoomWords, "noon|room|tea", 1),
		&kgo.Record{Topic: topics.Rooms, Key: []byte("id"), Value: []byte("{")},
	)
	require.Equal(t, counts{"tea": 1, "not\uFFFDutf8": 2}, r.words(""))
	require.EqualValues(t, 5, r.metric("hubbub_gateway_skipped_records_total"))
}

func TestBadParametersNameTheAllowedValues(t *testing.T) {
	r := newRig(t, Config{})
	r.nameRoom("id1", "general")
	r.say("id1", 0, counts{"tea": 1})
	for query, hint := range map[string]string{
		"top=-1":                   "from 1 up",
		"top=ten":                  "from 1 up",
		"top=99999999999999999999": "from 1 up",
		"window=2h":                "all, 1h, 24h or 7d",
		"rank=best":                "top or trending",
		"rank=trending&window=all": "1h, 24h or 7d",
		"room=nowhere":             `"general"`,
		"top=5;window=1h":          "cannot be read",
	} {
		for _, path := range []string{"/api/words?", "/consumer?", "/api/history?word=tea&"} {
			got := r.request(http.MethodGet, path+query, nil)
			require.Equal(t, http.StatusBadRequest, got.status, path+query)
			var body struct{ Error string }
			require.NoError(t, json.Unmarshal([]byte(got.body), &body))
			require.Contains(t, body.Error, hint)
		}
	}
	for path, hint := range map[string]string{
		"/consumer?top=10001": "1 to 10000", "/consumer": "is a WebSocket", "/api/history": "word is missing",
	} {
		got := r.request(http.MethodGet, path, nil)
		require.Equal(t, http.StatusBadRequest, got.status, path)
		require.Contains(t, got.body, hint)
	}
}

func TestRoomsByNameOrID(t *testing.T) {
	r := newRig(t, Config{})
	require.JSONEq(t, `[]`, r.get("/api/rooms"))
	r.nameRoom("a|1%", "Küche")
	r.nameRoom("b", "dev")
	r.nameRoom("c", "silent")
	r.say("a|1%", 0, counts{"tea": 2, "a|b": 1})
	r.say("b", 0, counts{"tea": 1, "kafka": 4})
	r.say("unnamed", 0, counts{"milk": 1})
	r.say("", 0, counts{"roomless": 1})

	require.JSONEq(t, `[{"id":"b","name":"dev","count":5},{"id":"a|1%","name":"Küche","count":3},{"id":"unnamed","name":"unnamed","count":1}]`,
		r.get("/api/rooms"))
	for _, room := range []string{"a|1%", "Küche", "#KÜCHE", " küche "} {
		entries, err := r.client.Words(t.Context(), Query{Room: room})
		require.NoError(t, err, room)
		require.Equal(t, []Entry{{Word: "tea", Count: 2}, {Word: "a|b", Count: 1}}, entries, room)
	}
	require.Empty(t, r.words("?room=silent"))
	require.Equal(t, counts{"tea": 3, "a|b": 1, "kafka": 4, "milk": 1, "roomless": 1}, r.words("?window=1h"))

	r.nameRoom("unnamed", "dev")
	_, err := r.client.Words(t.Context(), Query{Room: "dev"})
	require.ErrorContains(t, err, `use one of the ids "b", "unnamed"`)
}

func TestHistory(t *testing.T) {
	r := newRig(t, Config{})
	r.say("a", -2*time.Minute, counts{"tea": 1})
	r.say("a", 0, counts{"tea": 2, "milk": 50})
	r.say("b", 10*time.Minute, counts{"tea": 4})
	r.say("a", 5*time.Hour, counts{"tea": 8})
	r.say("a", 30*24*time.Hour, counts{"tea": 16})

	for query, want := range map[string]struct {
		count, step int64
		points      counts
	}{
		"&window=1h":        {7, 60, counts{"10 12:00": 3, "10 11:50": 4}},
		"&window=1h&room=b": {4, 60, counts{"10 11:50": 4}},
		"&window=24h":       {15, 1800, counts{"10 12:00": 3, "10 11:30": 4, "10 07:00": 8}},
		"":                  {31, 14400, counts{"10 12:00": 3, "10 08:00": 4, "10 04:00": 8}},
	} {
		var got history
		require.NoError(t, json.Unmarshal([]byte(r.get("/api/history?word=Tea"+query)), &got))
		require.Equal(t, []any{"tea", want.count, want.step}, []any{got.Word, got.Count, got.StepSeconds}, query)
		points := counts{}
		for i, p := range got.Points {
			require.EqualValues(t, int64(i)*want.step, p.Time.Sub(got.Points[0].Time).Seconds())
			if p.Count > 0 {
				points[p.Time.Format("02 15:04")] = p.Count
			}
		}
		require.Equal(t, want.points, points, query)
	}
}

func TestOtherOriginsNeedPermission(t *testing.T) {
	for _, c := range []struct {
		allowed []string
		origin  string
		reads   bool
	}{
		{nil, "https://wall.example", false},
		{nil, "null", false},
		{[]string{"https://Wall.example:443/"}, "https://wall.example", true},
		{[]string{"https://wall.example"}, "http://wall.example", false},
		{[]string{"https://wall.example"}, "https://wall.example.org", false},
		{[]string{"*"}, "https://wall.example", true},
	} {
		r := newRig(t, Config{AllowedOrigins: c.allowed})
		header := http.Header{"Origin": {c.origin}}
		got := r.request(http.MethodGet, "/api/words", header)
		_, status := r.tryDial("/consumer", header)
		_, topicStatus := r.tryDial("/topics/hubbub.words", header)
		if c.reads {
			require.Equal(t, []int{200, 101, 101}, []int{got.status, status, topicStatus}, c)
			require.Equal(t, c.origin, got.header.Get("Access-Control-Allow-Origin"))
		} else {
			require.Equal(t, []int{403, 403, 403}, []int{got.status, status, topicStatus}, c)
			require.Contains(t, got.body, "--allowed-origins")
		}
		require.Equal(t, http.StatusForbidden, r.request(http.MethodPut, "/api/hidden/tea", header).status)
		require.Equal(t, http.StatusNoContent, r.request(http.MethodPut, "/api/hidden/tea", http.Header{"Origin": {r.url}}).status)
		r.shutDown()
	}
	for _, bad := range []string{"wall.example", "wall.example:8080", "https://wall.example/page", "https://*.example"} {
		_, err := parseOrigins([]string{bad})
		require.ErrorContains(t, err, "https://host", bad)
	}
}

func TestClientTakesAnAddressAsItIsCopied(t *testing.T) {
	r := newRig(t, Config{})
	r.set(counts{"tea": 1})
	for _, address := range []string{r.url + "/", r.url + "/?window=1h#list", strings.TrimPrefix(r.url, "http://")} {
		entries, err := Client{URL: address}.Words(t.Context(), Query{})
		require.NoError(t, err, address)
		require.Equal(t, []Entry{{Word: "tea", Count: 1}}, entries)
	}
	_, err := Client{URL: r.url + "/elsewhere"}.Words(t.Context(), Query{})
	require.ErrorContains(t, err, "404")

	r.shutDown()
	_, err = Client{URL: strings.Replace(r.url, "//", "//user:secret@", 1)}.Words(t.Context(), Query{})
	require.ErrorContains(t, err, "cannot reach Hubbub at")
	require.NotContains(t, err.Error(), "secret")
}
