package text

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var deletedBySimple = regexp.MustCompile(`[^a-zA-Z0-9_ \t\n\v\f\rÖÄÜöäüàèé:/.]`)

// classicRule is the rule of docs/words.md, step by step.
func classicRule(raw string, minLength int) []string {
	var words []string
	for piece := range strings.SplitSeq(strings.ToLower(deletedBySimple.ReplaceAllString(raw, "")), " ") {
		if piece = strings.TrimSpace(piece); len([]rune(piece)) >= minLength {
			words = append(words, piece)
		}
	}
	return words
}

func TestSimple(t *testing.T) {
	expectWords(t, Config{Tokenizer: "simple"}, map[string]string{
		"The GRÖSSE, größe École café!":     "the grösse gröe cole café",
		"see https://a.example/x?y=1 2024":  "see https://a.example/xy1 2024",
		"öä öäü e-mail don't 数据库":           "öäü email dont",
		"tea\nmilk \tsugar\r\n a\u00A0b\tc": "tea\nmilk sugar ab\tc",
		strings.Repeat("x", 999):            strings.Repeat("x", 999),
	})
}

func TestSimpleFollowsTheClassicRule(t *testing.T) {
	for _, minLength := range []int{1, 3, 6} {
		tokenizer := newTokenizer(t, Config{Tokenizer: "simple", MinWordLength: minLength})
		for raw := range randomTexts(3000, strings.Split("a,Z,7,_, , ,\t,\n,\v,\f,\r,Ö,ü,é,É,ß,:,/,.,-,\u212A,İ,\u00A0,\u0085,\xff,\x00,🎉", ",")) {
			require.Equal(t, classicRule(raw, minLength), wordsOf(tokenizer, raw), "%q", raw)
		}
	}
}
