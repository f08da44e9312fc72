package gateway

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/text"
)

func TestAHiddenWordLeavesEveryViewOfEveryGateway(t *testing.T) {
	r := newRig(t, Config{})
	other := newRigOn(t, r.kafka, Config{})
	r.say("room", 0, counts{"rude": 9, "tea": 5, "milk": 1})
	other.produce()
	all, best, windowed := r.watch(""), other.watch("?top=2"), other.watch("?room=room&window=1h")

	require.NoError(t, r.client.Hide(t.Context(), "RUDE"))
	shown := counts{"tea": 5, "milk": 1}
	require.Equal(t, shown, r.words(""), "at once")
	for _, socket := range []*watcher{all, best, windowed} {
		socket.await(shown)
	}
	require.Contains(t, r.get("/api/history?word=rude"), `"word":"rude","count":0,`)

	r.say("room", 0, counts{"rude": 1})
	r.say("room", 0, counts{"tea": 1})
	require.Equal(t, []Entry{{Word: "tea", Count: 6}}, all.read(), "a hidden word is not named again")

	restarted := newRigOn(t, r.kafka, Config{})
	require.Equal(t, counts{"tea": 6, "milk": 1}, restarted.watch("").words)
	require.JSONEq(t, `["rude"]`, restarted.get("/api/hidden"))

	require.NoError(t, other.client.Unhide(t.Context(), "rude"))
	all.await(counts{"rude": 10, "tea": 6, "milk": 1})
	best.await(counts{"rude": 10, "tea": 6})
	require.JSONEq(t, `[]`, other.get("/api/hidden"))
}

func TestWordsAreHiddenAsTheyAreCounted(t *testing.T) {
	r := newRig(t, Config{Spell: text.Spell})
	for typed, counted := range map[string]string{
		"C#": "c#", " Gro\u0308ße ": "größe", "Don’t": "don't", "https://a.example//b/../c?d": "https://a.example//b/../c?d",
		"..": "..", "100%": "100%", "👍🏽": "👍🏽", ":tada:": "🎉", "ΟΔΟΣ": "οδος", "ＡＢＣ": "abc", "Done.": "done.",
	} {
		r.set(counts{counted: 1})
		require.NoError(t, r.client.Hide(t.Context(), typed))
		require.Empty(t, r.words(""), typed)
		hidden, err := r.client.Hidden(t.Context())
		require.NoError(t, err)
		require.Contains(t, hidden, counted)
	}
	for word, problem := range map[string]string{
		"": "missing", "two words": "more than one word", "\xff": "not UTF-8", strings.Repeat("x", maxWordBytes+1): "limit",
	} {
		require.ErrorContains(t, r.client.Hide(t.Context(), word), problem)
	}
}
