package wildcard

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hubbub/text"
)

func matches(t *testing.T, c Condition, event ...Field) bool {
	t.Helper()
	var index Index[int]
	require.NoError(t, index.Set(1, c))
	return len(index.Match(event)) == 1
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		leaf    Condition
		yes, no []string
	}{
		{Condition{Pattern: "?usk", Partial: true}, []string{"musk", "Elon Musk", "Dusk and her embrace"}, []string{"usk", "muskrat", "MUSK"}},
		{Condition{Pattern: "?usk"}, []string{"musk", "Ñusk", " usk"}, []string{"Elon Musk"}},
		{Condition{Pattern: "2023-05-12T16*", Partial: true}, []string{"2023-05-12T16:01:00Z"}, []string{"2023-05-12T17:16:00Z"}},
		{Condition{Pattern: "22", Partial: true}, []string{"2022-10-22"}, []string{"3.22"}},
		{Condition{Pattern: "据", Partial: true}, []string{"数据库"}, []string{"数库"}},
		{Condition{Pattern: "gr?ezi"}, []string{"grüezi", "gru\u0308ezi", "gr😀ezi"}, []string{"grezi", "grueezi"}},
		{Condition{Pattern: "ΟΔΟΣ", IgnoreCase: true}, []string{"οδος", "οδοσ"}, []string{"οδο"}},
		{Condition{Pattern: `a\*\?\\`}, []string{`a*?\`}, []string{`ab?\`, `a*b\`}},
		{Condition{Pattern: "ab*ba"}, []string{"abba", "ab\nba"}, []string{"aba"}},
		{Condition{Pattern: "a*b*b*a"}, []string{"abba", "axbxbxa"}, []string{"aba"}},
		{Condition{Pattern: "*"}, []string{"", "\xff"}, nil},
		{Condition{Op: Greater, Number: 10}, []string{"10.5", " 11", "1e3", "2026-03-01T09:30:00Z"}, []string{"10", "-11", "inf", "0x20", "11 euros", ""}},
		{Condition{Op: Equal}, []string{"0", "-0", "0.0", "1970-01-01T01:00:00+01:00"}, []string{"0.1"}},
		{Condition{Op: AtMost, Number: -2}, []string{"-2", "-3"}, []string{"-1", "2"}},
	} {
		c.leaf.Key = "title"
		for _, value := range slices.Concat(c.yes, c.no) {
			assert.Equal(t, slices.Contains(c.yes, value), matches(t, c.leaf, Field{"title", value}), "%s on %q", c.leaf, value)
			assert.False(t, matches(t, c.leaf, Field{"other", value}), "%s without its key", c.leaf)
		}
	}
}

func TestNegatedLeafBesideAPositiveOne(t *testing.T) {
	goButNotLang := Condition{Op: And, Group: []Condition{{Pattern: "go*"}, {Pattern: "*lang", Not: true}}}
	assert.True(t, matches(t, goButNotLang, Field{"data", "gopher"}))
	assert.False(t, matches(t, goButNotLang, Field{"data", "golang"}))
}

func TestXorWantsExactlyOne(t *testing.T) {
	xor := Condition{Op: Xor, Group: []Condition{{Pattern: "*a*"}, {Pattern: "*b*"}, {Pattern: "*c*"}}}
	for value, want := range map[string]bool{"x": false, "b": true, "ab": false, "abc": false} {
		assert.Equal(t, want, matches(t, xor, Field{"data", value}), value)
	}
}

func TestEveryWordOfTheCloudCanBeSubscribedTo(t *testing.T) {
	tokenizer, err := text.New(text.Config{Tokenizer: "chat"})
	require.NoError(t, err)
	for _, message := range []string{
		"讨论数据库性能", "データベースの性能を議論する", "Gro\u0308ße GRÖSSE Straße", "İstanbul ΟΔΟΣ", "ＫＡＦＫＡ ﬁle", "Kafka’s l'école",
		"C++ C# node.js e-mail .NET wi-fi", "*bold* _italic_ ~gone~ [label](https://a.example)", "soft\u00adhyphen سلام دنیا",
	} {
		shown := 0
		tokenizer.Words(tokenizer.Sanitize(message), func(word string) {
			shown++
			condition, err := Parse(word)
			require.NoError(t, err)
			assert.True(t, matches(t, condition, Field{TextKey, "so " + message + " then"}), "%q in %q", word, message)
		})
		assert.Positive(t, shown, message)
	}
}

// A matcher that backtracks would not finish.
func TestManyStarsTakeNoExponentialTime(t *testing.T) {
	var index Index[int]
	for stars := range 60 {
		require.NoError(t, index.Set(stars, Condition{Pattern: strings.Repeat("*a?", stars) + "*b*", Partial: true}))
	}
	assert.Empty(t, index.Match([]Field{{"data", strings.Repeat("a", 20_000)}}))
	assert.Len(t, index.Match([]Field{{"data", strings.Repeat("a", 20_000) + "b"}}), 60)
}

func TestConditionsDoNotPileUpOnASharedLeaf(t *testing.T) {
	var index Index[int]
	for id := range 1000 {
		condition, err := Parse("type:chat NOT author:bot word" + strconv.Itoa(id))
		require.NoError(t, err)
		require.NoError(t, index.Set(id, condition))
	}
	chat, bot := index.entries[0].terms[1].leaf, index.entries[0].terms[2].leaf
	assert.Equal(t, 1000, chat.users)
	assert.LessOrEqual(t, len(chat.triggers), 1)
	assert.Empty(t, bot.triggers)
}

func TestInvalidConditionsNameTheirField(t *testing.T) {
	leaf, negated := Condition{Pattern: "a"}, Condition{Pattern: "b", Not: true}
	nest := func(depth int) Condition {
		c := leaf
		for range depth {
			c = Condition{Op: And, Group: []Condition{c}}
		}
		return c
	}
	wide := func(leaves int) Condition { return Condition{Op: Or, Group: slices.Repeat([]Condition{leaf}, leaves)} }
	for _, c := range []struct {
		condition Condition
		want      string
	}{
		{Condition{}, "condition.pattern: is empty"},
		{Condition{Pattern: `a\\\`}, `condition.pattern: ends in a \`},
		{Condition{Pattern: "\xff"}, "condition.pattern: is not UTF-8"},
		{Condition{Pattern: strings.Repeat("ü", MaxPatternLength+1)}, "the limit is 256"},
		{Condition{Op: Or, Group: []Condition{leaf, {Key: "Title", Pattern: "a"}}}, `condition.group[1].key: "Title"`},
		{Condition{Op: Less, Number: math.NaN()}, "condition.number: must be finite"},
		{Condition{Op: "nand"}, "condition.op"},
		{Condition{Op: And}, "condition.group: is empty"},
		{nest(MaxDepth + 1), "at most 16 deep"},
		{wide(MaxLeaves + 1), "at most 256 patterns"},
		{negated, "would be true"},
		{Condition{Op: Or, Group: []Condition{leaf, negated}}, "would be true"},
		{Condition{Op: Xor, Group: []Condition{leaf, negated}}, "would be true"},
		{Condition{Op: And, Not: true, Group: []Condition{leaf, leaf}}, "would be true"},
	} {
		require.ErrorContains(t, c.condition.Validate(), c.want)
	}
	for _, atTheLimit := range []Condition{nest(MaxDepth), wide(MaxLeaves), {Pattern: strings.Repeat("ü", MaxPatternLength)}} {
		require.NoError(t, atTheLimit.Validate())
	}
}
