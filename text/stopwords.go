package text

import (
	"embed"
	"slices"
	"strings"
	"unicode/utf8"
)

//go:embed stopwords/*.txt
var stopWordFiles embed.FS

// A languageSet has a bit for each entry of languages.
type languageSet uint32

// anyLanguage marks the fillers that people use whatever they speak.
const anyLanguage languageSet = 1 << len(languages)

type stopWord struct {
	// languages stop the word; in those that are also doubtful, it says little about the message's language.
	languages, doubtful languageSet
}

type stopWords struct {
	words map[string]stopWord
	// unrivalled apply to every message.
	unrivalled languageSet
	// chinese and japanese are those languages, or empty if they are not chosen.
	chinese, japanese languageSet
}

// newStopWords loads the lists of some languages, or of the usual ones.
func newStopWords(codes []string) *stopWords {
	s := &stopWords{words: map[string]stopWord{}, unrivalled: anyLanguage}
	for i, l := range languages {
		if !slices.Contains(codes, l.code) && (len(codes) > 0 || l.onRequest) {
			continue
		}
		if l.ownScript || len(codes) == 1 {
			s.unrivalled |= 1 << i
		}
		switch l.code {
		case "zh":
			s.chinese = 1 << i
		case "ja":
			s.japanese = 1 << i
		}
		s.add(1<<i, append(listedWords(l.base), ownList(l.code)...))
	}
	s.add(anyLanguage, ownList("any"))
	return s
}

func ownList(name string) []string {
	list, _ := stopWordFiles.ReadFile("stopwords/" + name + ".txt") // some languages have only their published list
	return listedWords(list)
}

func listedWords(list []byte) []string {
	var words []string
	for line := range strings.Lines(string(list)) {
		if comment := strings.IndexAny(line, "#|"); comment >= 0 {
			line = line[:comment]
		}
		words = append(words, strings.Fields(line)...)
	}
	return words
}

// add reads a list, in which -word takes a word back and ?word marks it as doubtful.
func (s *stopWords) add(language languageSet, list []string) {
	for _, listed := range list {
		word := strings.TrimLeft(listed, "-?")
		entry := s.words[word]
		entry.languages |= language
		switch listed[0] {
		case '-':
			entry.languages &^= language
		case '?':
			entry.doubtful |= language
		}
		s.words[word] = entry
	}
}

func (s *stopWords) lookUp(word string) stopWord {
	if entry, listed := s.words[word]; listed {
		return entry
	}
	if apostrophe := strings.IndexByte(word, '\''); apostrophe > 0 {
		return s.lookUpContraction(word, apostrophe)
	}
	if word[0] >= utf8.RuneSelf && strings.Contains(word, "ё") {
		return s.lookUp(strings.ReplaceAll(word, "ё", "е"))
	}
	if isLaughter(word) {
		return stopWord{languages: anyLanguage}
	}
	if !isDrawnOut(word) {
		return stopWord{}
	}
	if entry, listed := s.words[squeeze(word, 2)]; listed {
		return entry
	}
	if short := squeeze(word, 1); utf8.RuneCountInString(short) > 1 {
		return s.words[short]
	}
	return stopWord{}
}

// lookUpContraction stops a stop word with a clitic. The lists give those as qu' and 'll.
func (s *stopWords) lookUpContraction(word string, apostrophe int) stopWord {
	head, tail := word[:apostrophe], word[apostrophe+1:]
	elided := s.words[word[:apostrophe+1]].languages & s.words[tail].languages
	appended := s.words[head].languages & s.words[word[apostrophe:]].languages
	return stopWord{languages: elided | appended}
}

func (s *stopWords) stopsIdeographs(p piece) bool {
	switch p.kind {
	case chinese:
		word := simplified(p.text)
		return s.words[word].languages&s.chinese != 0 || strings.Trim(strings.TrimPrefix(word, "第"), numerals) == ""
	case japanese:
		return s.words[p.text[:len(p.text)-int(p.ending)]].languages&s.japanese != 0
	case japaneseGrammar:
		return s.japanese != 0
	default:
		return false
	}
}
