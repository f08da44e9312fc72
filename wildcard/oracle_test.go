package wildcard

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"

	"hubbub/text"
)

// bruteForce evaluates a condition from its definition, with regular expressions for patterns.
func bruteForce(c Condition, event []Field) bool {
	if !c.Op.IsGroup() {
		return c.Not != slices.ContainsFunc(event, func(field Field) bool {
			return (c.Key == "" || c.Key == field.Key) && bruteForceLeaf(c, norm.NFC.String(field.Value))
		})
	}
	trueChildren := 0
	for _, child := range c.Group {
		if bruteForce(child, event) {
			trueChildren++
		}
	}
	return c.Not != map[Op]bool{And: trueChildren == len(c.Group), Or: trueChildren >= 1, Xor: trueChildren == 1}[c.Op]
}

func bruteForceLeaf(c Condition, value string) bool {
	if c.Op != Match {
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if moment, timeErr := time.Parse(time.RFC3339, value); timeErr == nil {
			n, err = float64(moment.Unix()), nil
		}
		return err == nil && map[Op]bool{
			Greater: n > c.Number, AtLeast: n >= c.Number, Equal: n == c.Number, AtMost: n <= c.Number, Less: n < c.Number,
		}[c.Op]
	}
	texts := []string{value}
	if c.Partial {
		for segments := words.FromString(value); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.So) }) {
				texts = append(texts, segments.Value())
			}
		}
		text.Pieces(value, func(piece string) { texts = append(texts, piece) })
	}
	return slices.ContainsFunc(texts, asRegexp(c).MatchString)
}

func asRegexp(c Condition) *regexp.Regexp {
	expression, escaped := "(?s)^", false
	if c.IgnoreCase {
		expression = "(?si)^"
	}
	for _, r := range norm.NFC.String(c.Pattern) {
		switch {
		case escaped || !strings.ContainsRune(`*?\`, r):
			expression += regexp.QuoteMeta(string(r))
		case r == '*':
			expression += ".*"
		case r == '?':
			expression += "."
		}
		escaped = !escaped && r == '\\'
	}
	compiled, found := regexps.Load(expression)
	if !found {
		compiled = regexp.MustCompile(expression + "$")
		regexps.Store(expression, compiled)
	}
	return compiled.(*regexp.Regexp)
}

var regexps sync.Map
