// Package wildcard matches events against very many conditions at once.
//
// A [Condition] is a tree of wildcard patterns and number comparisons, made by
// hand or by [Parse]. An [Index] holds conditions and finds those that are true
// of an event, in a time that depends on the event and hardly on their number.
package wildcard

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// The limits of one condition.
const (
	MaxPatternLength = 256 // in characters
	MaxDepth         = 16  // groups within groups
	MaxLeaves        = 256

	maxKeyLength = 64
)

// TextKey is the key of an event's text.
const TextKey = "data"

// Op says what a Condition tests. The values are stored.
type Op string

// The zero Op matches a pattern. Xor is true when exactly one child is.
const (
	Match Op = ""

	And Op = "and"
	Or  Op = "or"
	Xor Op = "xor"

	Greater Op = ">"
	AtLeast Op = ">="
	Equal   Op = "="
	AtMost  Op = "<="
	Less    Op = "<"
)

// IsGroup tells And, Or and Xor from the leaves.
func (op Op) IsGroup() bool { return op == And || op == Or || op == Xor }

// Condition is a group of conditions, a pattern or a comparison. Its JSON is stored.
type Condition struct {
	Op  Op   `json:"op,omitempty"`
	Not bool `json:"not,omitempty"`

	Group []Condition `json:"group,omitempty"`

	// Key names the field that a leaf tests; empty means any. A leaf is false where the field is missing.
	Key string `json:"key,omitempty"`
	// In Pattern, * is any run of characters, ? is one, and \ escapes.
	Pattern string `json:"pattern,omitempty"`
	// Partial lets the pattern match any one word, as well as the whole value.
	Partial    bool `json:"partial,omitempty"`
	IgnoreCase bool `json:"ignoreCase,omitempty"`
	// Number is the right side of a comparison. Times are seconds since 1970.
	Number float64 `json:"number,omitempty"`
}

// Field is one attribute of an event, or its text.
type Field struct{ Key, Value string }

// ConditionError says what is wrong with a condition, and where.
type ConditionError struct {
	// Path leads through the groups to the condition at fault.
	Path []int
	// Field is "op", "group", "key", "pattern" or "number", or empty for the condition as a whole.
	Field   string
	Problem string
}

func (e *ConditionError) Error() string {
	var where strings.Builder
	where.WriteString("condition")
	for _, child := range e.Path {
		fmt.Fprintf(&where, ".group[%d]", child)
	}
	if e.Field != "" {
		where.WriteString("." + e.Field)
	}
	return where.String() + ": " + e.Problem
}

func invalid(field, format string, args ...any) *ConditionError {
	return &ConditionError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

// Validate checks the syntax and the limits. Its error is a *ConditionError.
func (c Condition) Validate() error {
	if err := c.validate(0, new(int)); err != nil {
		return err
	}
	if c.byDefault() {
		return invalid("", "would be true of events that match nothing in it; join NOT with AND to something that must match")
	}
	return nil
}

func (c Condition) validate(depth int, leaves *int) *ConditionError {
	if !c.Op.IsGroup() {
		if *leaves++; *leaves > MaxLeaves {
			return invalid("", "a condition may have at most %d patterns and comparisons", MaxLeaves)
		}
		return c.validateLeaf()
	}
	if depth == MaxDepth {
		return invalid("group", "groups may nest at most %d deep", MaxDepth)
	}
	if len(c.Group) == 0 {
		return invalid("group", "is empty")
	}
	for i, child := range c.Group {
		if err := child.validate(depth+1, leaves); err != nil {
			err.Path = append([]int{i}, err.Path...)
			return err
		}
	}
	return nil
}

func (c Condition) validateLeaf() *ConditionError {
	if len(c.Key) > maxKeyLength || strings.ContainsFunc(c.Key, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		return invalid("key", "%.80q names no attribute: names have up to %d of a-z and 0-9", c.Key, maxKeyLength)
	}
	switch c.Op {
	case Match:
		return validatePattern(c.Pattern)
	case Greater, AtLeast, Equal, AtMost, Less:
		if math.IsNaN(c.Number) || math.IsInf(c.Number, 0) {
			return invalid("number", "must be finite")
		}
		return nil
	default:
		return invalid("op", "there is no operator %.20q", c.Op)
	}
}

func validatePattern(pattern string) *ConditionError {
	switch length := utf8.RuneCountInString(pattern); {
	case length == 0:
		return invalid("pattern", "is empty")
	case length > MaxPatternLength:
		return invalid("pattern", "has %d characters; the limit is %d", length, MaxPatternLength)
	case !utf8.ValidString(pattern):
		return invalid("pattern", "is not UTF-8")
	case (len(pattern)-len(strings.TrimRight(pattern, `\`)))%2 == 1:
		return invalid("pattern", `ends in a \ that escapes nothing; write \\ for a backslash`)
	}
	return nil
}

// byDefault is the condition's value for an event that matches none of its leaves.
func (c Condition) byDefault() bool {
	if !c.Op.IsGroup() {
		return c.Not
	}
	trueChildren := 0
	for _, child := range c.Group {
		if child.byDefault() {
			trueChildren++
		}
	}
	return c.Op.holds(trueChildren, len(c.Group)) != c.Not
}

func (op Op) holds(trueChildren, children int) bool {
	switch op {
	case And:
		return trueChildren == children
	case Or:
		return trueChildren > 0
	default:
		return trueChildren == 1
	}
}
