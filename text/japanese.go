package text

import (
	"slices"
	"strings"
	"sync"

	"github.com/ikawaha/kagome-dict/ipa"
	"github.com/ikawaha/kagome/v2/tokenizer"
)

// maxJapaneseRun bounds the analyser's lattice. No sentence goes so long without punctuation.
const maxJapaneseRun = 256

// The dictionary's parts of speech, and their subclasses.
const (
	noun, verb, adjective, auxiliary, particle, interjection = "名詞", "動詞", "形容詞", "助動詞", "助詞", "感動詞"

	dependent, suffix, pronoun, numeral, special, conjunctive = "非自立", "接尾", "代名詞", "数", "特殊", "接続助詞"
)

// The shrunk dictionary has the parts of speech, but no readings or base forms.
var japaneseAnalyser = sync.OnceValue(func() *tokenizer.Tokenizer {
	analyser, _ := tokenizer.New(ipa.DictShrink(), tokenizer.OmitBosEos()) // fails only without a dictionary
	return analyser
})

func splitJapanese(pieces []piece, text string) []piece {
	for text != "" {
		var run string
		run, text = cutRunes(text, maxJapaneseRun)
		incomplete := false
		for _, token := range japaneseAnalyser().Tokenize(run) {
			class, _ := token.FeatureAt(0)
			subclass, _ := token.FeatureAt(1)
			// The analyser cuts 行った into 行っ and た, neither of which is a word.
			if incomplete && isEnding(token.Surface, class, subclass) {
				last := &pieces[len(pieces)-1]
				last.text += token.Surface
				last.ending += uint16(len(token.Surface))
				incomplete = class != particle && !isFinalForm(token.Surface, class)
				continue
			}
			kind := japanese
			if isJapaneseGrammar(token.Surface, class, subclass) {
				kind = japaneseGrammar
			}
			pieces = append(pieces, piece{text: token.Surface, kind: kind})
			incomplete = (class == verb || class == adjective) && !isFinalForm(token.Surface, class)
		}
	}
	return pieces
}

func isEnding(word, class, subclass string) bool {
	return class == auxiliary || class == verb && subclass == suffix ||
		subclass == conjunctive && slices.Contains([]string{"て", "で", "ば"}, word)
}

func isFinalForm(word, class string) bool {
	if class == verb {
		return strings.ContainsRune("うくぐすつぬぶむる", lastRune(word))
	}
	return strings.ContainsRune("いただすんう", lastRune(word))
}

func isJapaneseGrammar(word, class, subclass string) bool {
	switch class {
	case noun, verb, adjective:
		return slices.Contains([]string{dependent, suffix, pronoun, numeral, special}, subclass) || isScrapOfKana(word)
	case interjection:
		return !strings.HasPrefix(word, "こん") // こんにちは is a word, as hello is
	default:
		return true
	}
}

// isScrapOfKana finds what is left of a light verb or a drawn-out ending: し, やっ, ねー.
func isScrapOfKana(word string) bool {
	word = strings.TrimRight(word, "ーっッ")
	_, afterOne := cutRunes(word, 1)
	return word == "" || afterOne == "" && isKana(firstRune(word))
}
