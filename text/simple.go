package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const asciiSpace = " \t\n\v\f\r"

// simple is the classic rule, which any other engine can reproduce exactly.
type simple struct{ minLength int }

func (simple) Sanitize(raw string) string { return strings.Map(keepSimple, raw) }

func keepSimple(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z', r == ' ', '0' <= r && r <= '9':
		return r
	case 'A' <= r && r <= 'Z', strings.ContainsRune("_:/.ÖÄÜöäüàèé"+asciiSpace, r):
		return unicode.ToLower(r)
	default:
		return -1
	}
}

func (s simple) Words(sanitized string, yield func(string)) {
	for piece := range strings.SplitSeq(sanitized, " ") {
		if len(piece) < s.minLength {
			continue
		}
		if piece[0] < ' ' || piece[len(piece)-1] < ' ' {
			piece = strings.Trim(piece, asciiSpace)
		}
		if utf8.RuneCountInString(piece) >= s.minLength {
			yield(piece)
		}
	}
}
