package stream

import (
	"hash/maphash"
	"sync/atomic"
)

const (
	filterWords = 1 << 17 // 1 MiB
	// Beyond this many keys most answers are "maybe", and LevelDB's own filters do the work.
	filterCapacity = 4 << 20
)

// keyFilter is a Bloom filter of a store's keys, with all bits of a key in one word.
// A table of messages is asked mostly for new keys, which LevelDB is slow to deny.
type keyFilter struct {
	// words is made at the first add, as a small table may never reach the disk.
	words []atomic.Uint64
	// complete says that every key on disk has been added.
	complete atomic.Bool
}

func (f *keyFilter) locate(hash uint64) (word *atomic.Uint64, bits uint64) {
	return &f.words[hash>>24%filterWords], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f *keyFilter) allocate() {
	if f.words == nil {
		f.words = make([]atomic.Uint64, filterWords)
	}
}

func (f *keyFilter) add(key []byte) {
	f.allocate()
	word, bits := f.locate(maphash.Bytes(hashSeed, key))
	word.Or(bits)
}

func (f *keyFilter) mayHold(key string) bool {
	if f.words == nil {
		return false
	}
	word, bits := f.locate(maphash.String(hashSeed, key))
	return !f.complete.Load() || word.Load()&bits == bits
}
