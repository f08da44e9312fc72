package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
)

// A piece is a word as it was typed, before it is judged.
type piece struct {
	text string
	kind pieceKind
	// ending counts the bytes of a Japanese word that follow its stem.
	ending uint16
	// plain words are of small ASCII letters only.
	plain bool
}

type pieceKind uint8

const (
	spaced pieceKind = iota // of any script but the next two
	chinese
	japanese
	japaneseGrammar // a particle, an ending, a pronoun and the like
	emoji
)

// split appends the pieces of a sanitized text. Han characters are read as Japanese if
// the text has kana, or if preferJapanese is set.
func split(pieces []piece, text string, preferJapanese bool) []piece {
	ideographs := spaced // not yet decided
	for at := 0; at < len(text); {
		if text[at] == ' ' {
			at++
			continue
		}
		end := at
		for end < len(text) && 'a' <= text[end] && text[end] <= 'z' {
			end++
		}
		small := end
		for end < len(text) && isASCIIAlphanumeric(text[end]) {
			end++
		}
		if end > at && endsPlainWord(text[end:]) {
			pieces, at = append(pieces, piece{text: text[at:end], kind: spaced, plain: small == end}), end+1
			continue
		}

		r, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case startsEmoji(r, text[at+size:]):
			symbol, rest := cutEmoji(text[at:])
			pieces, at = append(pieces, piece{text: symbol, kind: emoji}), len(text)-len(rest)
		case isIdeographic(r):
			if ideographs == spaced {
				ideographs = chinese
				if preferJapanese || strings.ContainsFunc(text, isKana) {
					ideographs = japanese
				}
			}
			end = at + prefixLength(text[at:], isIdeographic)
			if ideographs == japanese {
				pieces = splitJapanese(pieces, text[at:end])
			} else {
				pieces = splitChinese(pieces, text[at:end])
			}
			at = end
		default:
			end = at + spacedLength(text[at:])
			pieces, at = splitSpaced(pieces, text[at:end]), end
		}
	}
	return pieces
}

// endsPlainWord spares most words the full rules: rest cannot go on with the word before it.
func endsPlainWord(rest string) bool {
	return rest == "" || rest[0] == ' ' || strings.IndexByte(",.?!:)", rest[0]) >= 0 && (len(rest) == 1 || rest[1] == ' ')
}

// spacedLength measures text up to the next space, emoji or ideograph.
func spacedLength(text string) int {
	for i, r := range text {
		if i > 0 && (r == ' ' || isIdeographic(r) || r != utf8.RuneError && startsEmoji(r, text[i+utf8.RuneLen(r):])) {
			return i
		}
	}
	return len(text)
}

// splitSpaced follows Unicode's word boundaries (UAX #29), but keeps e-mail and C++ whole,
// and also the scripts of Southeast Asia, which those rules cut into letters.
func splitSpaced(pieces []piece, text string) []piece {
	start, end := 0, 0
	for segments := words.FromString(text); segments.Next(); {
		if segments.Start() < end || !strings.ContainsFunc(segments.Value(), isAlphanumeric) {
			continue
		}
		if gap := text[end:segments.Start()]; gap != "" && gap != "-" || start == end {
			pieces, start = appendTrimmed(pieces, text[start:end]), segments.Start()
		}
		end = segments.End()
		end += signsOfName(text[start:end], text[end:])
	}
	return appendTrimmed(pieces, text[start:end])
}

// signsOfName measures the ++ of C++ or the # of C# at the start of rest.
func signsOfName(name, rest string) int {
	switch {
	case !isASCIILetter(name[len(name)-1]):
		return 0
	case strings.HasPrefix(rest, "++") && !unicode.IsLetter(firstRune(rest[2:])):
		return len("++")
	case strings.HasPrefix(rest, "#") && len(strings.TrimLeft(name, "_")) == 1 && !unicode.IsLetter(firstRune(rest[1:])):
		return len("#")
	default:
		return 0
	}
}

// appendTrimmed cuts at colons, which UAX #29 keeps for the sake of Swedish abbreviations,
// and takes off the underscores of emphasis and whatever else cannot be seen at a word's edge.
func appendTrimmed(pieces []piece, word string) []piece {
	for part := range strings.SplitSeq(word, ":") {
		part = strings.TrimLeftFunc(part, func(r rune) bool { return !isAlphanumeric(r) })
		part = strings.TrimRightFunc(part, func(r rune) bool { return !isSpacedWordPart(r) && r != '+' && r != '#' })
		if part != "" {
			pieces = append(pieces, piece{text: part, kind: spaced})
		}
	}
	return pieces
}

// cutRunes cuts text after at most limit characters.
func cutRunes(text string, limit int) (head, rest string) {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i], text[i:]
		}
	}
	return text, ""
}
