package main

import (
	"cmp"

	"hubbub/processors"
	"hubbub/text"
)

// ruleFlags have no defaults of kong's, so that rebuild can tell whether any was given.
type ruleFlags struct {
	Tokenizer         string   `help:"How text is split into words: chat (default) or simple." placeholder:"NAME"`
	Languages         []string `help:"Languages whose stop words apply (default: the best fit for each message)." placeholder:"CODE"`
	MinWordLength     int      `help:"Shortest word, in characters (default: 2 for chat, 3 for simple)." placeholder:"N"`
	StopWords         string   `help:"File of further words to leave out." type:"existingfile" placeholder:"FILE"`
	IgnoreBots        bool     `help:"Leave out the messages of bots."`
	CountPrivateRooms bool     `help:"Count private rooms too. Everybody who sees the cloud then sees their words."`
	NoRooms           bool     `help:"Keep only the all-time counts: none per room or time window."`
}

func (f ruleFlags) rules() (processors.Rules, error) {
	rules := processors.Rules{
		Text:         text.Config{Tokenizer: cmp.Or(f.Tokenizer, "chat"), Languages: f.Languages, MinWordLength: f.MinWordLength},
		PrivateRooms: f.CountPrivateRooms, IgnoreBots: f.IgnoreBots, NoRooms: f.NoRooms,
	}
	_, err := text.New(rules.Text)
	return rules, err
}
