package wildcard

import "sync"

// Index holds conditions under ids. The zero value is empty and safe for concurrent use.
//
// Each distinct leaf is stored once, in a trie that an event is run through. Only the
// conditions that one of the leaves found could have made true are then evaluated.
type Index[ID comparable] struct {
	mu      sync.RWMutex
	scopes  scopes
	slots   map[ID]int32
	entries []entry[ID]
	free    []int32
}

type entry[ID comparable] struct {
	id    ID
	terms terms
}

// Set adds a condition, or replaces the id's. If Validate fails, nothing changes.
func (x *Index[ID]) Set(id ID, condition Condition) error {
	if err := condition.Validate(); err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.slots == nil {
		x.slots, x.scopes = map[ID]int32{}, scopes{}
	}
	x.remove(id)

	slot := int32(len(x.entries))
	if last := len(x.free) - 1; last >= 0 {
		slot, x.free = x.free[last], x.free[:last]
	} else {
		x.entries = append(x.entries, entry[ID]{})
	}
	compiled := compile(nil, condition, x.scopes)
	triggers, _ := chooseTriggers(condition, compiled)
	for _, trigger := range triggers {
		trigger.posting = int32(len(trigger.leaf.triggers))
		trigger.leaf.triggers = append(trigger.leaf.triggers, slot)
	}
	x.slots[id], x.entries[slot] = slot, entry[ID]{id, compiled}
	return nil
}

// Remove drops the id's condition, if there is one.
func (x *Index[ID]) Remove(id ID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.remove(id)
}

func (x *Index[ID]) remove(id ID) {
	slot, found := x.slots[id]
	if !found {
		return
	}
	compiled := x.entries[slot].terms
	for i := range compiled {
		if t := &compiled[i]; t.leaf != nil {
			x.unpost(t)
			x.scopes.release(t.leaf)
		}
	}
	delete(x.slots, id)
	x.entries[slot], x.free = entry[ID]{}, append(x.free, slot)
}

// unpost fills the term's place among its leaf's triggers with the last of them,
// so that the time does not depend on how many share the leaf.
func (x *Index[ID]) unpost(t *term) {
	if t.posting == notPosted {
		return
	}
	place, last := t.posting, int32(len(t.leaf.triggers)-1)
	t.posting = notPosted
	moved := t.leaf.triggers[last]
	for i := range x.entries[moved].terms {
		if other := &x.entries[moved].terms[i]; other.leaf == t.leaf && other.posting == last {
			other.posting = place
		}
	}
	t.leaf.triggers[place] = moved
	t.leaf.triggers = t.leaf.triggers[:last]
}

// Len is the number of conditions.
func (x *Index[ID]) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return len(x.slots)
}

// Match gives the id of each condition that is true of an event, once and in no order.
func (x *Index[ID]) Match(event []Field) []ID {
	s := newSearch()
	defer s.release()
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, field := range event {
		s.field(x.scopes, field)
	}

	var matches []ID
	for hit := range s.hits {
		for _, slot := range hit.triggers {
			candidate := &x.entries[slot]
			if len(candidate.terms) == 1 || (s.isNew(slot) && candidate.terms.holds(s.hits)) {
				matches = append(matches, candidate.id)
			}
		}
	}
	return matches
}
