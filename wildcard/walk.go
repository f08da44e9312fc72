package wildcard

import (
	"strings"
	"unicode/utf8"
)

// walk finds the leaves that a text satisfies. No node is tried twice at one
// place in the text, so the time is at most the text's length times the trie's size.
type walk struct {
	hits map[*leaf]struct{}
	// searched holds the stars whose search has been made for this text. The first
	// search starts furthest left, and so finds all that a later one would.
	searched map[*node]struct{}
	// floating is the node below which lie the patterns of the form *…*, if they are to be left out.
	floating *node
}

func (w *walk) hit(n *node) {
	if n.leaf != nil {
		w.hits[n.leaf] = struct{}{}
	}
}

// whole tries all patterns on a text.
func (w *walk) whole(root *node, text string) {
	w.floating = nil
	w.start(root, text)
}

// part is whole for a part of a text that has been tried. The patterns of the
// form *…* have nothing new to find there, and they are the costly ones.
func (w *walk) part(root *node, text string) {
	w.floating = nil
	if root.has(anyRun) {
		if star := root.child(anyRun); star.labelSize == 0 && star.has(anyRun) {
			w.floating = star.child(anyRun)
		}
	}
	w.start(root, text)
}

func (w *walk) start(root *node, text string) {
	if len(w.searched) > 0 {
		clear(w.searched)
	}
	w.head(root, text)
}

// head matches from the start of the text up to a pattern's first star.
func (w *walk) head(n *node, rest string) {
	for {
		var ok bool
		if rest, ok = n.cutPrefix(rest); !ok {
			return
		}
		if n.has(anyRun) {
			w.tail(n.child(anyRun), rest)
		}
		if rest == "" {
			w.hit(n)
			return
		}
		if n.has(anyOne) {
			w.head(n.child(anyOne), dropFirst(rest))
		}
		if !n.has(rest[0]) {
			return
		}
		n, rest = n.child(rest[0]), rest[1:]
	}
}

// tail matches from the end of the text back to a pattern's last star.
func (w *walk) tail(n *node, rest string) {
	for {
		var ok bool
		if rest, ok = n.cutSuffix(rest); !ok {
			return
		}
		w.hit(n)
		if rest == "" {
			return
		}
		if n.has(anyRun) && n.child(anyRun) != w.floating {
			w.search(n.child(anyRun), rest)
		}
		if n.has(anyOne) {
			w.tail(n.child(anyOne), dropLast(rest))
		}
		last := len(rest) - 1
		if !n.has(rest[last]) {
			return
		}
		n, rest = n.child(rest[last]), rest[:last]
	}
}

// search tries what follows a star at every place.
func (w *walk) search(star *node, rest string) {
	for at := range rest {
		w.middle(star, rest[at:])
	}
}

// middle matches from one star to the next.
func (w *walk) middle(n *node, rest string) {
	for {
		var ok bool
		if rest, ok = n.cutPrefix(rest); !ok {
			return
		}
		w.hit(n)
		if rest == "" {
			return
		}
		if n.has(anyRun) {
			w.searchOnce(n.child(anyRun), rest)
		}
		if n.has(anyOne) {
			w.middle(n.child(anyOne), dropFirst(rest))
		}
		if !n.has(rest[0]) {
			return
		}
		n, rest = n.child(rest[0]), rest[1:]
	}
}

func (w *walk) searchOnce(star *node, rest string) {
	if _, done := w.searched[star]; !done {
		w.searched[star] = struct{}{}
		w.search(star, rest)
	}
}

func (n *node) cutPrefix(text string) (rest string, ok bool) {
	for _, b := range n.label[:n.labelSize] {
		switch {
		case text == "":
			return "", false
		case b == text[0]:
			text = text[1:]
		case b == anyOne:
			text = dropFirst(text)
		default:
			return "", false
		}
	}
	return text, true
}

func (n *node) cutSuffix(text string) (rest string, ok bool) {
	for _, b := range n.label[:n.labelSize] {
		switch {
		case text == "":
			return "", false
		case b == text[len(text)-1]:
			text = text[:len(text)-1]
		case b == anyOne:
			text = dropLast(text)
		default:
			return "", false
		}
	}
	return text, true
}

func dropFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

func dropLast(text string) string {
	_, size := utf8.DecodeLastRuneInString(text)
	return text[:len(text)-size]
}

// bounds finds the comparisons that a number's path satisfies.
func (w *walk) bounds(n *node, op Op, rest string) {
	for {
		if order := strings.Compare(string(n.label[:n.labelSize]), rest[:n.labelSize]); order != 0 {
			if order < 0 && op != Equal {
				w.all(n)
			}
			return
		}
		if rest = rest[n.labelSize:]; rest == "" {
			if op != Greater && op != Less {
				w.hit(n)
			}
			return
		}
		if op != Equal {
			for i := range n.rank(rest[0]) {
				w.all(&n.children[i])
			}
		}
		if !n.has(rest[0]) {
			return
		}
		n, rest = n.child(rest[0]), rest[1:]
	}
}

func (w *walk) all(n *node) {
	w.hit(n)
	for i := range n.children {
		w.all(&n.children[i])
	}
}
