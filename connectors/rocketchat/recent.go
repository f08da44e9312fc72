package rocketchat

import (
	"hash/maphash"

	"hubbub/schemas"
)

// recentMessages is the size of each of recent's two generations.
const recentMessages = 50_000

// recent remembers the versions last published, so that a sync does not repeat
// what the stream has brought. Forgetting only costs a duplicate, which counts once.
type recent struct {
	seed       maphash.Seed
	young, old map[string]version
}

type version struct {
	updatedAt int64
	text      uint64 // a hash, since an edit may share its millisecond
	deleted   bool
}

func newRecent() *recent { return &recent{seed: maphash.MakeSeed(), young: map[string]version{}} }

func (r *recent) get(id string) (version, bool) {
	if v, ok := r.young[id]; ok {
		return v, true
	}
	v, ok := r.old[id]
	return v, ok
}

// admit tells whether m is news, and if so remembers it.
func (r *recent) admit(m schemas.Message) bool {
	v := version{m.UpdatedAt.UnixMilli(), maphash.String(r.seed, m.Text), m.Deleted}
	// A deletion with an older date is stale too: its id has since been given to a new message.
	if last, ok := r.get(m.ID); ok && (last.deleted || last == v || !m.UpdatedAt.IsZero() && v.updatedAt < last.updatedAt) {
		return false
	}
	if len(r.young) == recentMessages {
		r.old, r.young = r.young, make(map[string]version, recentMessages)
	}
	r.young[m.ID] = v
	return true
}
