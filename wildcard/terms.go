package wildcard

import (
	"math"
	"slices"
)

// terms is a compiled condition: its nodes, each followed by its descendants.
type terms []term

type term struct {
	leaf *leaf // nil for a group
	// posting is the condition's place in leaf.triggers.
	posting     int32
	descendants uint16
	logic       uint8 // a place in logics
	not         bool
}

const notPosted = -1

var logics = []Op{And, Or, Xor}

func compile(compiled terms, c Condition, leaves scopes) terms {
	at := len(compiled)
	compiled = append(compiled, term{posting: notPosted, not: c.Not})
	if !c.Op.IsGroup() {
		compiled[at].leaf = leaves.acquire(c)
		return compiled
	}
	for _, child := range c.Group {
		compiled = compile(compiled, child, leaves)
	}
	compiled[at].logic, compiled[at].descendants = uint8(slices.Index(logics, c.Op)), uint16(len(compiled)-at-1)
	return compiled
}

// holds evaluates the first term.
func (t terms) holds(hits map[*leaf]struct{}) bool {
	if t[0].leaf != nil {
		_, hit := hits[t[0].leaf]
		return hit != t[0].not
	}
	children, trueChildren := 0, 0
	for at := 1; at <= int(t[0].descendants); at += 1 + int(t[at].descendants) {
		if children++; t[at:].holds(hits) {
			trueChildren++
		}
	}
	return logics[t[0].logic].holds(trueChildren, children) != t[0].not
}

// chooseTriggers picks leaves of which an event must satisfy at least one before c
// can differ from its default. Where one child alone keeps a group at its default,
// as a false one does for And, that child's triggers are enough.
func chooseTriggers(c Condition, compiled terms) (triggers []*term, cost float64) {
	if !c.Op.IsGroup() {
		return []*term{&compiled[0]}, triggerCost(c, compiled[0].leaf)
	}
	var cheapest []*term
	leastCost := math.Inf(1)
	at := 1
	for _, child := range c.Group {
		ofChild, childCost := chooseTriggers(child, compiled[at:])
		at += 1 + int(compiled[at].descendants)
		triggers, cost = append(triggers, ofChild...), cost+childCost
		if decides := c.Op != Xor && child.byDefault() == (c.Op == Or); decides && childCost < leastCost {
			cheapest, leastCost = ofChild, childCost
		}
	}
	if cheapest != nil {
		return cheapest, leastCost
	}
	return triggers, cost
}

// triggerCost guesses how much needless work a leaf would cause. Many events share a
// whole value such as a room or a type, and many satisfy a bound or a short pattern.
// Counting the leaf's present triggers keeps conditions from piling up on it.
func triggerCost(c Condition, l *leaf) float64 {
	breadth := 1.0
	if !c.Partial || len(l.path) < 4 {
		breadth = 16
	}
	return breadth * float64(1+len(l.triggers))
}
