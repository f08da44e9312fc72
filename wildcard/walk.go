package wildcard

import "unicode/utf8"

// stride is how many steps are taken together.
const stride = 64

// walk finds the leaves that some texts satisfy. No node is tried twice at one
// place in a text, so the time is at most the text's length times the trie's size.
//
// In a large trie nearly every step waits for memory. So the steps of all texts and
// branches go on one stack, and the nodes of many are fetched at the same time.
type walk struct {
	hits  map[*leaf]struct{}
	steps []step
	texts int32 // numbers the texts
	// searched says, for a star between two others, how much of a text has been searched for what follows it.
	searched map[starInText]int
	// floating is the node below which lie the patterns of the form *…*.
	floating *node
	// fetched keeps the compiler from dropping the loads.
	fetched uint64
}

// step is a node that has yet to be tried on what is left of a text.
type step struct {
	node  *node
	rest  string
	text  int32
	phase phase
	// isPart says that the text is part of another that is walked. The patterns of
	// the form *…* have nothing new to find in it, and they are the costly ones.
	isPart bool
	// stop, in a search, is the length of rest at which it ends.
	stop int
}

type phase uint8

const (
	head      phase = iota // from the start of the text to a pattern's first star
	tail                   // from the end of the text back to its last star
	searching              // for the place where what follows a star begins
	middle                 // from there to the next star
)

type starInText struct {
	star *node
	text int32
}

func (w *walk) hit(n *node) {
	if n.leaf != nil {
		w.hits[n.leaf] = struct{}{}
	}
}

// begin must precede the texts for each trie.
func (w *walk) begin(root *node) {
	w.floating = nil
	if root.has(anyRun) {
		if star := root.child(anyRun); star.labelSize == 0 && star.has(anyRun) {
			w.floating = star.child(anyRun)
		}
	}
}

// add starts on a text. Its hits are complete after finish.
func (w *walk) add(root *node, text string, isPart bool) {
	w.texts++
	if w.steps = append(w.steps, step{node: root, rest: text, text: w.texts, isPart: isPart}); len(w.steps) >= stride {
		w.finish()
	}
}

func (w *walk) finish() {
	var taken [stride]step
	for len(w.steps) > 0 {
		left := max(0, len(w.steps)-stride)
		count := copy(taken[:], w.steps[left:])
		w.steps = w.steps[:left]
		var fetched uint64
		for i := range taken[:count] {
			fetched += taken[i].node.edges[0] + uint64(taken[i].node.labelSize)
		}
		w.fetched = fetched
		for i := range taken[:count] {
			switch s := &taken[i]; s.phase {
			case tail:
				w.backward(s)
			case searching:
				w.search(s)
			default:
				w.forward(s, s.rest)
			}
		}
	}
	if len(w.searched) > 0 {
		clear(w.searched)
	}
}

func (w *walk) push(from *step, n *node, rest string, next phase, stop int) {
	w.steps = append(w.steps, step{n, rest, from.text, next, from.isPart, stop})
}

func (w *walk) forward(s *step, rest string) {
	n := s.node
	if len(rest) < int(n.shortest) {
		return
	}
	rest, ok := n.cutPrefix(rest)
	if !ok {
		return
	}
	if s.phase == middle || rest == "" {
		w.hit(n)
	}
	if n.has(anyRun) {
		if s.phase == head {
			w.push(s, n.child(anyRun), rest, tail, 0)
		} else {
			w.searchAgain(s, n.child(anyRun), rest)
		}
	}
	if rest == "" {
		return
	}
	if n.has(anyOne) {
		w.push(s, n.child(anyOne), dropFirst(rest), s.phase, 0)
	}
	if n.has(rest[0]) {
		w.push(s, n.child(rest[0]), rest[1:], s.phase, 0)
	}
}

func (w *walk) backward(s *step) {
	n := s.node
	if len(s.rest) < int(n.shortest) {
		return
	}
	rest, ok := n.cutSuffix(s.rest)
	if !ok {
		return
	}
	if w.hit(n); rest == "" {
		return
	}
	if n.has(anyRun) && (!s.isPart || n.child(anyRun) != w.floating) {
		w.push(s, n.child(anyRun), rest, searching, 0)
	}
	if n.has(anyOne) {
		w.push(s, n.child(anyOne), dropLast(rest), tail, 0)
	}
	if last := len(rest) - 1; n.has(rest[last]) {
		w.push(s, n.child(rest[last]), rest[:last], tail, 0)
	}
}

// search tries the next places. The remainder goes below their steps, which keeps the stack small.
func (w *walk) search(s *step) {
	end := min(stride, len(s.rest)-s.stop)
	if end < len(s.rest)-s.stop {
		w.push(s, s.node, s.rest[end:], searching, s.stop)
	}
	s.phase = middle
	for at := range end {
		if utf8.RuneStart(s.rest[at]) {
			w.forward(s, s.rest[at:])
		}
	}
}

// searchAgain is for a star that can be reached at many places. It searches only
// what lies before those, which is what rules out exponential time.
func (w *walk) searchAgain(s *step, star *node, rest string) {
	key := starInText{star, s.text}
	if done := w.searched[key]; len(rest) > done {
		w.searched[key] = len(rest)
		w.push(s, star, rest, searching, done)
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
