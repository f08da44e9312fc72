package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
)

// chat finds the words that tell what people talk about.
type chat struct {
	minLength int
	stopWords analysis.TokenMap
}

func newChat(minLength int, extra []string) (chat, error) {
	stopWords := analysis.NewTokenMap()
	for _, word := range extra {
		stopWords.AddToken(strings.ToLower(word))
	}
	return chat{minLength, stopWords}, stopWords.LoadBytes(en.EnglishStopWords)
}

func (chat) Sanitize(raw string) string { return norm.NFC.String(strings.ToValidUTF8(raw, " ")) }

func (c chat) Words(sanitized string, yield func(string)) {
	Pieces(sanitized, func(piece string) {
		word := strings.ToLower(piece)
		if utf8.RuneCountInString(word) >= c.minLength && !c.stopWords[word] && strings.ContainsFunc(word, unicode.IsLetter) {
			yield(word)
		}
	})
}

// Pieces yields the pieces that the chat tokenizer splits a text into, normalised but
// in their own letter case. Numbers, stop words and short words are among them.
func Pieces(raw string, yield func(piece string)) {
	for segments := words.FromString(chat{}.Sanitize(raw)); segments.Next(); {
		if piece := segments.Value(); strings.ContainsFunc(piece, isAlphanumeric) {
			yield(piece)
		}
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
