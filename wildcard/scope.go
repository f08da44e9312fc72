package wildcard

import "slices"

// scope is the trie of the leaves that look at the same field in the same way.
type scope struct {
	key                 string
	op                  Op
	partial, ignoreCase bool
	root                node
}

// leaf is a pattern or comparison, shared by all conditions that have it.
type leaf struct {
	scope *scope
	path  string
	// triggers are the slots of the conditions to evaluate when an event satisfies the leaf.
	triggers []int32
	users    int
}

// scopes are listed by key.
type scopes map[string][]*scope

func (all scopes) acquire(c Condition) *leaf {
	var path string
	if c.Op == Match {
		path = patternPath(c.Pattern, c.IgnoreCase)
	} else {
		path, c.Partial, c.IgnoreCase = numberPath(c.Op, c.Number), false, false
	}
	at := slices.IndexFunc(all[c.Key], func(s *scope) bool {
		return s.op == c.Op && s.partial == c.Partial && s.ignoreCase == c.IgnoreCase
	})
	if at < 0 {
		at = len(all[c.Key])
		all[c.Key] = append(all[c.Key], &scope{key: c.Key, op: c.Op, partial: c.Partial, ignoreCase: c.IgnoreCase})
	}
	s := all[c.Key][at]
	end := s.root.reach(path)
	if end.leaf == nil {
		end.leaf = &leaf{scope: s, path: path}
	}
	end.leaf.users++
	return end.leaf
}

func (all scopes) release(l *leaf) {
	if l.users--; l.users > 0 {
		return
	}
	s := l.scope
	if s.root.remove(l.path); !s.root.isEmpty() {
		return
	}
	if all[s.key] = slices.DeleteFunc(all[s.key], func(other *scope) bool { return other == s }); len(all[s.key]) == 0 {
		delete(all, s.key)
	}
}
