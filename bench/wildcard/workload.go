package main

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"unicode"

	"hubbub/text"
	"hubbub/wildcard"
)

const (
	eventWords      = 50
	eventCount      = 2000
	matchesPerEvent = 10
	// Patterns cut from shorter words would match most events.
	minPatternWord = 5
)

// corpus is real chat.
type corpus struct {
	// events are runs of messages as they were typed, cut after eventWords words.
	events []string
	// words are the running text's, so a common word makes more patterns than a rare one.
	words []string
}

func readCorpus(path string) (*corpus, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	c := &corpus{}
	var all, run []string
	for decoder := json.NewDecoder(unzipped); ; {
		var message struct{ Msg string }
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		text.Pieces(message.Msg, func(piece string) {
			if len(piece) >= minPatternWord && len(piece) <= 20 && !strings.ContainsFunc(piece, isNoLetter) {
				c.words = append(c.words, strings.ToLower(piece))
			}
		})
		if run = append(run, strings.Fields(message.Msg)...); len(run) >= eventWords {
			all, run = append(all, strings.Join(run[:eventWords], " ")), nil
		}
	}
	if len(all) < eventCount {
		return nil, errors.New("the chat is too short")
	}
	for i := range eventCount {
		c.events = append(c.events, all[i*len(all)/eventCount])
	}
	return c, nil
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// patterns gives count distinct patterns, in the same order for any count.
//
// A million patterns cut from single words would match each event thousands of times.
// So only the first are, until an event has matchesPerEvent matches. The rest join two
// words: they start or end as the events' words do, and then mostly fail.
func (c *corpus) patterns(count int, withQuestionMarks bool) ([]string, error) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return c.words[random.IntN(len(c.words))] }
	var patterns []string
	seen := map[string]bool{}
	for matches := 0; len(patterns) < count; {
		single := matches < matchesPerEvent*len(c.events)
		// A duplicate is drawn again in the same form, which keeps the mix.
		form, marked := random.IntN(100), withQuestionMarks && random.IntN(5) == 0
		pattern := ""
		for pattern == "" || seen[pattern] {
			stem := word()
			if !single {
				stem += word()
			}
			pattern = cut([]rune(stem), form, marked, random)
		}
		seen[pattern], patterns = true, append(patterns, pattern)
		if single {
			var alone wildcard.Index[int]
			if err := alone.Set(0, conditionOf(pattern)); err != nil {
				return nil, err
			}
			for i := 0; i < len(c.events); i += calibrationStep {
				matches += calibrationStep * len(alone.Match(fieldsOf(c.events[i])))
			}
		}
	}
	return patterns, nil
}

const calibrationStep = 10

// cut gives 40% exact patterns, 25% pre*, 15% *suf, 10% *mid* and 10% a*b.
func cut(stem []rune, form int, marked bool, random *rand.Rand) string {
	drop := 1 + random.IntN(max(1, min(2, len(stem)-4)))
	var pattern []rune
	switch middle := (len(stem) - drop) / 2; {
	case form < 40:
		pattern = stem
	case form < 65:
		pattern = []rune(string(stem[:len(stem)-drop]) + "*")
	case form < 80:
		pattern = []rune("*" + string(stem[drop:]))
	case form < 90:
		pattern = []rune("*" + string(stem[1:len(stem)-drop+1]) + "*")
	default:
		pattern = []rune(string(stem[:middle]) + "*" + string(stem[middle+drop:]))
	}
	for marked {
		if at := random.IntN(len(pattern)); pattern[at] != '*' {
			pattern[at], marked = '?', false
		}
	}
	return string(pattern)
}

// conditionOf is what a bare pattern means in a query.
func conditionOf(pattern string) wildcard.Condition {
	return wildcard.Condition{Key: wildcard.TextKey, Pattern: pattern, Partial: true, IgnoreCase: true}
}

func fieldsOf(event string) []wildcard.Field {
	return []wildcard.Field{
		{Key: "id", Value: "RRqDgKNi3c5yes64v"}, {Key: "source", Value: "hubbub/chat"}, {Key: "type", Value: "hubbub.chat.message"},
		{Key: "room", Value: "general"}, {Key: "author", Value: "user14651"}, {Key: wildcard.TextKey, Value: event},
	}
}
