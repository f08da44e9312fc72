package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"hubbub/processors"
	"hubbub/text"
)

// ruleFlags have no defaults of kong's, so that rebuild can tell whether any was given.
type ruleFlags struct {
	Tokenizer         string   `help:"How text is split into words: chat (default) or simple." placeholder:"NAME"`
	Languages         []string `help:"Languages whose stop words apply, such as en,de (default: the best fit of ten for each message)." placeholder:"CODE"`
	MinWordLength     int      `help:"Shortest word, in characters (default: 2 for chat, 3 for simple)." placeholder:"N"`
	StopWords         string   `help:"File of further words to leave out: one a line, or separated by commas." type:"existingfile" placeholder:"FILE"`
	IgnoreBots        bool     `help:"Leave out the messages of bots."`
	CountPrivateRooms bool     `help:"Count private rooms too. Everybody who sees the cloud then sees their words."`
	NoRooms           bool     `help:"Keep only the all-time counts: none per room or time window."`
}

func (f ruleFlags) rules() (processors.Rules, error) {
	languages, err := text.ParseLanguages(f.Languages)
	if err != nil {
		return processors.Rules{}, fmt.Errorf("--languages: %w", err)
	}
	stopWords, err := readStopWords(f.StopWords)
	if err != nil {
		return processors.Rules{}, fmt.Errorf("--stop-words %s: %w", f.StopWords, err)
	}
	rules := processors.Rules{
		Text: text.Config{
			Tokenizer: cmp.Or(strings.ToLower(f.Tokenizer), "chat"),
			Languages: languages, MinWordLength: f.MinWordLength, StopWords: stopWords,
		},
		PrivateRooms: f.CountPrivateRooms, IgnoreBots: f.IgnoreBots, NoRooms: f.NoRooms,
	}
	_, err = text.New(rules.Text)
	return rules, err
}

func readStopWords(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.ReadStopWords(file)
}
