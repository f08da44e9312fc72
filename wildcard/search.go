package wildcard

import (
	"strings"
	"sync"
	"unicode"

	"github.com/clipperhouse/uax29/v2/words"

	"hubbub/text"
)

// A larger search is not reused, as clearing a map takes as long as it once was.
const maxReusedSize = 2048

// search is the working memory of one Match.
type search struct {
	walk
	evaluated map[int32]struct{}

	// The present field's distinct words. The first inValue of them are sure to be substrings of it.
	words   []string
	inValue int
	seen    map[string]struct{}
	grown   bool
}

var searches = sync.Pool{New: func() any {
	return &search{
		walk:      walk{hits: map[*leaf]struct{}{}, searched: map[starInText]int{}},
		evaluated: map[int32]struct{}{},
		seen:      map[string]struct{}{},
	}
}}

func newSearch() *search { return searches.Get().(*search) }

func (s *search) release() {
	if s.grown || max(len(s.hits), len(s.evaluated)) > maxReusedSize {
		return
	}
	clear(s.hits)
	clear(s.evaluated)
	searches.Put(s)
}

func (s *search) isNew(slot int32) bool {
	before := len(s.evaluated)
	s.evaluated[slot] = struct{}{}
	return len(s.evaluated) > before
}

// field adds the leaves that one field satisfies to the hits.
func (s *search) field(all scopes, field Field) {
	named, unnamed := all[field.Key], all[""]
	if len(named)+len(unnamed) == 0 {
		return
	}
	value, isSplit := normalize(field.Value), false
	for _, list := range [...][]*scope{named, unnamed} {
		for _, scope := range list {
			if scope.op != Match {
				if number, ok := numberOf(value); ok {
					s.bounds(&scope.root, scope.op, numberPath(scope.op, number))
				}
				continue
			}
			if scope.partial && !isSplit {
				s.split(value)
				isSplit = true
			}
			s.tryPatterns(scope, value)
		}
	}
}

func (s *scope) spell(text string) string {
	if s.ignoreCase {
		return fold(text)
	}
	return text
}

func (s *search) tryPatterns(scope *scope, value string) {
	s.begin(&scope.root)
	s.add(&scope.root, scope.spell(value), false)
	if scope.partial {
		for i, word := range s.words {
			s.add(&scope.root, scope.spell(word), i < s.inValue)
		}
	}
	s.finish()
}

func (s *search) split(value string) {
	clear(s.seen)
	s.words = s.words[:0]
	add := func(word string) {
		before := len(s.seen)
		if s.seen[word] = struct{}{}; len(s.seen) > before {
			s.words = append(s.words, word)
		}
	}
	standardWords(value, add)
	s.inValue = len(s.words)
	text.Pieces(value, add)
	s.grown = s.grown || len(s.words) > maxReusedSize
}

// standardWords yields the segments of UAX #29 that are more than space and punctuation.
func standardWords(value string, yield func(string)) {
	for segments := words.FromString(value); segments.Next(); {
		if segment := segments.Value(); strings.ContainsFunc(segment, isWordCharacter) {
			yield(segment)
		}
	}
}

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || (r > unicode.MaxLatin1 && unicode.Is(unicode.So, r))
}
