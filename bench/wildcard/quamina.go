package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"quamina.net/go/quamina"

	"hubbub/text"
	"hubbub/wildcard"
)

const peerEvents = 400

// compare gives both the same patterns, without ? as Quamina has none, and the same words.
// Quamina gets them split and in lower case; Hubbub has to split the text itself.
func (b *benchmark) compare(chat *corpus) error {
	patterns, err := chat.patterns(b.Peer, false)
	if err != nil {
		return err
	}
	var index wildcard.Index[int]
	start := b.now()
	for id, pattern := range patterns {
		if err := index.Set(id, conditionOf(pattern)); err != nil {
			return err
		}
	}
	ourLoad := b.now() - start
	peer, err := quamina.New()
	if err != nil {
		return err
	}
	start = b.now()
	for id, pattern := range patterns {
		rule := fmt.Sprintf(`{"word":[%q]}`, pattern)
		if strings.Contains(pattern, "*") {
			rule = fmt.Sprintf(`{"word":[{"wildcard":%q}]}`, pattern)
		}
		if err := peer.AddPattern(id, rule); err != nil {
			return err
		}
	}
	peerLoad := b.now() - start

	events := peerEventsOf(chat)
	ask := func(document []byte) (ids []int) {
		matches, matchErr := peer.MatchesForEvent(document)
		if matchErr != nil {
			err = matchErr
		}
		for _, id := range matches {
			ids = append(ids, id.(int))
		}
		return ids
	}
	for _, event := range events {
		for i, word := range event.words {
			ours, theirs := index.Match(fieldsOf(word)), ask(event.singles[i])
			if !slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs))) {
				return fmt.Errorf("%q matches %v in Hubbub and %v in Quamina", word, ours, theirs)
			}
		}
	}

	ours, _ := b.rate(len(events), func(i int) int { return len(index.Match(events[i].fields)) })
	asArray, _ := b.rate(len(events), func(i int) int { return len(ask(events[i].array)) })
	oneByOne, _ := b.rate(len(events), func(i int) (matches int) {
		for _, single := range events[i].singles {
			matches += len(ask(single))
		}
		return matches
	})
	fmt.Printf("\n| %d patterns | Load | Words/s |\n|---|---:|---:|\n", len(patterns))
	fmt.Printf("| Hubbub | %.3f s | %.0f |\n", ourLoad.Seconds(), ours*eventWords)
	fmt.Printf("| Quamina, an array of words per event | %.3f s | %.0f |\n", peerLoad.Seconds(), asArray*eventWords)
	fmt.Printf("| Quamina, an event per word | | %.0f |\n", oneByOne*eventWords)
	fmt.Printf("\nBoth give the same matches for every word. Hubbub is %.1f times as fast as Quamina at its best.\n", ours/max(asArray, oneByOne))
	return err
}

// peerEvent is eventWords words, in each form that is asked for.
type peerEvent struct {
	words   []string
	fields  []wildcard.Field
	array   []byte
	singles [][]byte
}

func peerEventsOf(chat *corpus) (events []peerEvent) {
	var words []string
	for _, event := range chat.events {
		text.Pieces(event, func(piece string) {
			if !strings.ContainsFunc(piece, isNoLetter) {
				words = append(words, strings.ToLower(piece))
			}
		})
	}
	for run := range slices.Chunk(words[:peerEvents*eventWords], eventWords) {
		event := peerEvent{words: run, fields: fieldsOf(strings.Join(run, " "))}
		event.array, _ = json.Marshal(map[string][]string{"word": run})
		for _, word := range run {
			single, _ := json.Marshal(map[string]string{"word": word})
			event.singles = append(event.singles, single)
		}
		events = append(events, event)
	}
	return events
}
