package text

import (
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var troublemakers = strings.Split("tea,Kafka,the,C,7,ß,Σ,é,\u0308, , ,\n,\r,`,```,||,|,>,<,<t:,<@,[,],](,(,),@,#,:,::,:tada:,://,http,www,.,.com,/,~,-,+,++,_,',’,"+
	"🎉,❤,\uFE0F,\u200D,\u20E3,🏽,🇨,\U000E0067,©,\u200B,\u00AD,\xff,\xf0\x9f,\x00,\uFFFD,数据,們,々,𠮷,の,行っ,た,ー,ｶ,ﾞ,，,ก,ั,א,\",ﷲ,ﹰ", ",")

func randomTexts(count int, parts []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for range count {
			var text strings.Builder
			for range random.IntN(24) {
				text.WriteString(parts[random.IntN(len(parts))])
			}
			if !yield(text.String()) {
				return
			}
		}
	}
}

func checkWords(t *testing.T, tokenizer Tokenizer, raw string) {
	require.True(t, utf8.ValidString(tokenizer.Sanitize(raw)), "%q", raw)
	var pieces []string
	Pieces(raw, func(piece string) { pieces = append(pieces, lowerCase(piece)) })
	for _, word := range wordsOf(tokenizer, raw) {
		fit := word != "" && utf8.ValidString(word) && utf8.RuneCountInString(word) <= maxWordLength &&
			!strings.ContainsFunc(word, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		require.True(t, fit, "%q gives %q", raw, word)
		require.Contains(t, pieces, word, "%q", raw)
	}
	// Anybody may write the topic between the two steps.
	require.NotPanics(t, func() { tokenizer.Words(raw, func(string) {}) }, "%q", raw)
}

func TestAnyTextGivesProperWords(t *testing.T) {
	tokenizer := newTokenizer(t, Config{})
	for raw := range randomTexts(20_000, troublemakers) {
		checkWords(t, tokenizer, raw)
	}
}

func FuzzChat(f *testing.F) {
	f.Add(strings.Join(troublemakers, ""))
	tokenizer := newTokenizer(f, Config{})
	f.Fuzz(func(t *testing.T, raw string) { checkWords(t, tokenizer, raw) })
}

// An edit subtracts the old text's words, perhaps in another process and much later.
func TestWordsDependOnTheTextAlone(t *testing.T) {
	texts := slices.Collect(randomTexts(1000, troublemakers))
	first, second := newTokenizer(t, Config{}), newTokenizer(t, Config{})
	want := map[string][]string{}
	for _, raw := range slices.Backward(texts) {
		want[raw] = wordsOf(first, raw)
	}
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for _, raw := range texts {
				assert.Equal(t, want[raw], wordsOf(second, raw))
			}
		})
	}
	readers.Wait()
}
