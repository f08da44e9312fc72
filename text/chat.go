package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWordLength is in characters. What is longer is a key, a hash or a leaning elbow.
const maxWordLength = 64

// usualWords is how many pieces fit on the stack.
const usualWords = 32

// chat finds the words that tell what people talk about.
type chat struct {
	minLength int
	stopWords *stopWords
	// ownStopWords are the user's, and apply to every message.
	ownStopWords   map[string]bool
	preferJapanese bool
}

func newChat(minLength int, codes, ownStopWords []string) *chat {
	c := &chat{minLength: minLength, stopWords: newStopWords(codes), ownStopWords: map[string]bool{}}
	c.preferJapanese = c.stopWords.japanese != 0 && c.stopWords.chinese == 0
	for _, entry := range ownStopWords {
		for _, word := range wordsOfEntry(entry) {
			c.ownStopWords[caseless(word)] = true
		}
	}
	return c
}

// caseless lets GRÖSSE in a list stop größe.
func caseless(word string) string { return strings.ReplaceAll(word, "ß", "ss") }

func (*chat) Sanitize(raw string) string { return sanitizeChat(raw) }

func sanitizeChat(raw string) string { return strings.TrimSpace(normalize(stripMarkup(raw))) }

// A candidate is a word unless the message turns out to be in a language that stops it.
type candidate struct {
	word      string
	stoppedBy languageSet
}

func (c *chat) Words(sanitized string, yield func(string)) {
	var fit languageFit
	candidates := make([]candidate, 0, usualWords)
	for _, p := range split(make([]piece, 0, usualWords), sanitized, c.preferJapanese) {
		word, length := p.text, len(p.text)
		if !p.plain {
			length = utf8.RuneCountInString(word)
		}
		if length > maxWordLength || p.kind != spaced && c.stopWords.stopsIdeographs(p) {
			continue
		}
		var entry stopWord
		if p.kind == spaced {
			if !p.plain {
				word = lowerCase(word)
			}
			entry = c.stopWords.lookUp(word)
			fit.add(entry)
			if length < c.minLength || !p.plain && !strings.ContainsFunc(word, unicode.IsLetter) {
				continue
			}
		}
		if len(c.ownStopWords) == 0 || !c.ownStopWords[caseless(word)] {
			candidates = append(candidates, candidate{word, entry.languages})
		}
	}
	applying := fit.best() | c.stopWords.unrivalled
	for _, candidate := range candidates {
		if candidate.stoppedBy&applying == 0 {
			yield(candidate.word)
		}
	}
}

// Pieces yields what the chat tokenizer makes its words from: the pieces of a text without
// its markup, normalised but in their own letter case. Numbers, stop words and words of
// any length are among them.
func Pieces(raw string, yield func(piece string)) {
	for _, p := range split(make([]piece, 0, usualWords), sanitizeChat(raw), false) {
		yield(p.text)
	}
}
