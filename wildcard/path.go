package wildcard

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// In a path, the wildcards are bytes that UTF-8 never uses.
const (
	anyRun = 0xFE
	anyOne = 0xFF
)

// patternPath spells a pattern in the order in which it is cheapest to test:
// first the two ends, whose places are known, and then what floats between them.
//
//	abc        abc
//	ab*        ab*
//	ab*yz      ab*zy
//	ab*m*n*yz  ab*zy*m*n
func patternPath(pattern string, ignoreCase bool) string {
	pattern = normalize(pattern)
	if ignoreCase {
		pattern = fold(pattern)
	}
	unescaped := make([]byte, 0, len(pattern))
	for i := 0; i < len(pattern); i++ {
		switch b := pattern[i]; b {
		case '\\':
			i++
			unescaped = append(unescaped, pattern[i])
		case '?':
			unescaped = append(unescaped, anyOne)
		case '*':
			if len(unescaped) == 0 || unescaped[len(unescaped)-1] != anyRun {
				unescaped = append(unescaped, anyRun)
			}
		default:
			unescaped = append(unescaped, b)
		}
	}
	first, last := bytes.IndexByte(unescaped, anyRun), bytes.LastIndexByte(unescaped, anyRun)
	if first < 0 {
		return string(unescaped)
	}
	head, middle, tail := unescaped[:first+1], unescaped[first:last], unescaped[last+1:]
	slices.Reverse(tail)
	return string(head) + string(tail) + string(middle)
}

// normalize makes "ü" one character, however it was typed.
func normalize(text string) string { return norm.NFC.String(strings.ToValidUTF8(text, "\uFFFD")) }

// fold maps each character to one character, so that ? counts alike in either case.
// Going by the upper case joins such letters as σ and ς.
func fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

// numberPath spells a number so that paths sort as numbers do. For Less and AtMost
// they sort the other way: a value then satisfies the bounds that sort before it.
func numberPath(op Op, number float64) string {
	if op == Less || op == AtMost {
		number = -number
	}
	bits := math.Float64bits(math.Abs(number)) | 1<<63
	if number < 0 {
		bits = ^bits
	}
	return fmt.Sprintf("%016x", bits)
}

// numberOf reads a decimal number, or an RFC 3339 time as seconds since 1970.
func numberOf(value string) (float64, bool) {
	value = strings.TrimSpace(value)
	// ParseFloat alone would also take "inf", "nan" and "0x1p4".
	if strings.Trim(value, "0123456789+-.eE") == "" {
		number, err := strconv.ParseFloat(value, 64)
		return number, err == nil
	}
	if len(value) > 2*len(time.RFC3339Nano) {
		return 0, false
	}
	moment, err := time.Parse(time.RFC3339Nano, strings.ToUpper(value))
	return float64(moment.Unix()) + float64(moment.Nanosecond())/1e9, err == nil
}
