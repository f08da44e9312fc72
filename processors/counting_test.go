package processors

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
	"hubbub/internal/topics"
	"hubbub/schemas"
)

func TestCountsAreThoseOfTheMessagesAsTheyStand(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(simpleRules)
	for _, step := range []struct {
		what    string
		message schemas.Message
		want    wordCounts
	}{
		{"a message", post("m1", 0, "Kafka, kafka & tea"), wordCounts{"kafka": 2, "tea": 1}},
		{"its repeat", post("m1", 0, "Kafka, kafka & tea"), wordCounts{"kafka": 2, "tea": 1}},
		{"a reaction to it", post("m1", 1, "Kafka, kafka & tea"), wordCounts{"kafka": 2, "tea": 1}},
		{"another message", post("m2", 0, "tea"), wordCounts{"kafka": 2, "tea": 2}},
		{"an edit", post("m1", 3, "flink tea"), wordCounts{"flink": 1, "tea": 2}},
		{"a stale version", post("m1", 2, "spark"), wordCounts{"flink": 1, "tea": 2}},
		{"a delete", deletion("m1"), wordCounts{"tea": 1}},
		{"a version after the delete", post("m1", 9, "spark"), wordCounts{"tea": 1}},
	} {
		r.send(step.message)
		require.Equal(t, step.want, r.words(), "after %s", step.what)
	}
}

func TestAnyOrderOfVersionsGivesTheSameCounts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	var messages []schemas.Message
	want := wordCounts{}
	for n := range 3000 {
		id, newest := fmt.Sprint("m", n), ""
		for edit := range 1 + random.IntN(4) {
			newest = fmt.Sprintf("word%d word%d", random.IntN(50), random.IntN(5000))
			messages = append(messages, post(id, edit, newest), post(id, edit, newest))
		}
		if random.IntN(5) == 0 {
			messages, newest = append(messages, deletion(id)), ""
		}
		for word := range strings.FieldsSeq(newest) {
			want[word]++
		}
	}
	random.Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })

	stop := r.start(simpleRules)
	r.send(messages[:len(messages)/2]...)
	stop()
	r.start(simpleRules)
	r.send(messages[len(messages)/2:]...)
	require.Equal(t, want, r.words())
}

func TestWhatIsNotCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	like := func(word string, change func(*schemas.Message)) schemas.Message {
		message := post(word, 0, word)
		change(&message)
		return message
	}
	r.send(post("m1", 0, "public"),
		like("joined", func(m *schemas.Message) { m.Type = "uj" }),
		like("encrypted", func(m *schemas.Message) { m.Type = "e2e" }),
		like("direct", func(m *schemas.Message) { m.RoomID, m.RoomKind = "r2", schemas.RoomDirect }),
		like("private", func(m *schemas.Message) { m.RoomID, m.RoomKind = "r3", schemas.RoomPrivate }),
		like("private", func(m *schemas.Message) { m.RoomID, m.RoomKind = "r3", schemas.RoomUnknown }),
		like("robot", func(m *schemas.Message) { m.Bot = true }))
	stop := r.start(simpleRules)
	require.Equal(t, wordCounts{"public": 1, "robot": 1}, r.words())
	stop()

	other := Rules{Text: simpleRules.Text, PrivateRooms: true, IgnoreBots: true}
	_, err := r.generations.Recount(t.Context(), &other)
	require.NoError(t, err)
	r.start(other)
	require.Equal(t, wordCounts{"public": 1, "private": 1}, r.words())
}

func TestOtherProducersKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(simpleRules)
	byChannel := r.record(post("m1", 0, "draft"))
	byChannel.Key = []byte("general")
	withoutKey := r.record(post("m1", 1, "final"))
	withoutKey.Key = nil
	r.kafka.Produce(t, byChannel, withoutKey)
	r.send(post("", 0, "hallo"), post("", 0, "hallo"))
	require.Equal(t, wordCounts{"final": 1, "hallo": 2}, r.words())
}

func TestABadRecordIsSetAside(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(simpleRules)
	truncated := r.record(post("m2", 0, "never counted"))
	truncated.Value = truncated.Value[:20]
	r.kafka.Produce(t, r.record(post("m1", 0, "good")), truncated, r.record(post("m3", 0, "good")))
	require.Equal(t, wordCounts{"good": 2}, r.words())

	letters := r.kafka.Records(t, r.kafka.Topics.DeadLetters)
	require.Len(t, letters, 1)
	require.Equal(t, "m2", string(letters[0].Key))
	require.Equal(t, truncated.Value, letters[0].Value)
	require.Equal(t, r.kafka.Topics.Messages, headerOf(letters[0], topics.HeaderTopic))
	require.Equal(t, fmt.Sprint(truncated.Offset), headerOf(letters[0], topics.HeaderOffset))
	require.NotEmpty(t, headerOf(letters[0], topics.HeaderCause))
}

func TestProcessingWaitsForTheRegistry(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	target, err := url.Parse(r.registryURL)
	require.NoError(t, err)
	var refused atomic.Int64
	var up atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if up.Load() {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
			return
		}
		// What a proxy says of a missing server is no verdict on the schema.
		w.WriteHeader([]int{http.StatusBadGateway, http.StatusNotFound}[refused.Add(1)%2])
	}))
	defer front.Close()
	r.registryURL = front.URL

	r.start(simpleRules)
	r.send(post("m1", 0, "patience"))
	testkit.Eventually(t, func() error {
		if n := refused.Load(); n < 5 {
			return fmt.Errorf("only %d attempts", n)
		}
		return nil
	})
	lag, _, err := r.generations.Backlogs()[0].Ask(t.Context())
	require.NoError(t, err)
	require.Positive(t, lag)

	up.Store(true)
	require.Equal(t, wordCounts{"patience": 1}, r.words())
	require.Empty(t, r.kafka.Records(t, r.kafka.Topics.DeadLetters))
}

func TestOtherRulesWaitForARebuild(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// More than one step of a pass over the table.
	messages := make([]schemas.Message, stepEntries+500)
	for i := range messages {
		messages[i] = post(fmt.Sprint("m", i), 0, "tea kafka")
	}
	n := int64(len(messages))
	r.send(messages...)
	stop := r.start(simpleRules)
	require.Equal(t, wordCounts{"tea": n, "kafka": n}, r.words())
	stop()

	longer := simpleRules
	longer.Text.MinWordLength = 4
	pipeline := r.pipeline(longer)
	r.background(pipeline.Run)
	testkit.Eventually(t, func() error {
		if err := pipeline.Ready(); err == nil || !strings.Contains(err.Error(), "hubbub rebuild") {
			return fmt.Errorf("the instance does not ask for a rebuild: %w", err)
		}
		return nil
	})
	r.send(post("m0", 1, "tea flink"))
	chosen, err := r.generations.Recount(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, longer.String(), chosen)
	require.Equal(t, wordCounts{"kafka": n - 1, "flink": 1}, r.words())
}

func TestCountsPerRoomAndMinute(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var daysLater atomic.Int64
	r.now = func() time.Time { return time.Now().AddDate(0, 0, int(daysLater.Load())) }
	r.start(simpleRules)
	old, elsewhere := post("m2", 0, "tea"), post("m3", 0, "tea")
	old.SentAt, elsewhere.RoomID = noon.AddDate(0, -1, 0), "r|2"
	// The edit, a day later, belongs to the minute of the message.
	r.send(post("m1", 0, "milk"), post("m1", 86_400, "tea"), old, elsewhere)

	minute := noon.Format("2006-01-02") + "T12:00Z"
	allTime := wordCounts{"all|r1|tea": 2, "all|r%7C2|tea": 1}
	require.Equal(t, wordCounts{"all|r1|tea": 2, "all|r%7C2|tea": 1, minute + "|r1|tea": 1, minute + "|r%7C2|tea": 1},
		r.table(r.kafka.Topics.RoomWords))

	daysLater.Store(9)
	testkit.Eventually(t, func() error {
		if table := r.table(r.kafka.Topics.RoomWords); len(table) > len(allTime) {
			return fmt.Errorf("old minutes remain: %v", table)
		}
		return nil
	})
	require.Equal(t, allTime, r.table(r.kafka.Topics.RoomWords))
}

func TestOnlyNewLiveMessagesBecomeEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.start(simpleRules)
	imported, direct := post("m2", 0, "history"), post("m3", 0, "secret")
	imported.Origin, direct.RoomKind = schemas.OriginImport, schemas.RoomDirect
	r.send(post("m1", 0, "Hello, Kafka!"), post("m1", 1, "Hello, Kafka!"), imported, direct)
	r.words()
	_, err := r.generations.Recount(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, wordCounts{"hello": 1, "kafka": 1, "history": 1}, r.words())

	events := r.kafka.Records(t, r.kafka.Topics.Events)
	require.Len(t, events, 1)
	require.Equal(t, "Hello, Kafka!", string(events[0].Value))
	require.Equal(t, "general", headerOf(events[0], "ce_room"))
	require.Equal(t, "writer", headerOf(events[0], "ce_author"))
}
