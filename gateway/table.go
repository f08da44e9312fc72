package gateway

import "strings"

type wordSet map[string]struct{}

func (s wordSet) has(word string) bool {
	_, found := s[word]
	return found
}

// table holds the counts of one room, or of all, over one span of time.
type table struct {
	index map[string]int32
	// A word keeps its slot for as long as it has a count, so that a reader can
	// go through the slots in steps. Scanning them is also far quicker than a map.
	slots []slot
	free  []int32
	total int64
	// hidden is the store's set. Its words are counted, but never shown.
	hidden wordSet

	// revision rises with every change.
	revision uint64
	// changed collects the words whose shown count has changed, while there are watchers.
	changed  wordSet
	watchers int
}

type slot struct {
	word  string
	count int64
}

func newTable(hidden wordSet) *table { return &table{index: map[string]int32{}, hidden: hidden} }

func (t *table) count(word string) int64 {
	if i, found := t.index[word]; found {
		return t.slots[i].count
	}
	return 0
}

// shown gives the word as viewers see it.
func (t *table) shown(word string) Entry {
	if t.hidden.has(word) {
		return Entry{Word: word}
	}
	return Entry{Word: word, Count: t.count(word)}
}

func (t *table) add(word string, delta int64) { t.set(word, t.count(word)+delta) }

func (t *table) set(word string, count int64) {
	i, found := t.index[word]
	if !found {
		if count == 0 {
			return
		}
		// The word may be part of a longer key.
		i = t.occupy(strings.Clone(word))
	}
	s := &t.slots[i]
	if s.count == count {
		return
	}
	t.total += count - s.count
	s.count = count
	if !t.hidden.has(word) {
		t.touch(s.word)
	}
	if count == 0 {
		delete(t.index, word)
		*s, t.free = slot{}, append(t.free, i)
	}
}

func (t *table) occupy(word string) int32 {
	i := int32(len(t.slots))
	if last := len(t.free) - 1; last >= 0 {
		i, t.free = t.free[last], t.free[:last]
	} else {
		t.slots = append(t.slots, slot{})
	}
	t.slots[i].word, t.index[word] = word, i
	return i
}

func (t *table) touch(word string) {
	t.revision++
	if t.watchers == 0 {
		return
	}
	if t.changed == nil {
		t.changed = wordSet{}
	}
	t.changed[word] = struct{}{}
}

// top offers every shown word to a podium, which the caller may rank without a lock.
func (t *table) top(places int) *podium {
	best := &podium{places: places}
	for _, s := range t.slots {
		if e := (Entry{Word: s.word, Count: s.count}); s.count > 0 && best.wants(e) && !t.hidden.has(s.word) {
			best.offer(e)
		}
	}
	return best
}
