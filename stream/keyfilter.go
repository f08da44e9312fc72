package stream

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	// The layers of a filter have 1, 2 and 4 MiB. Each is made when needed, as most tables stay small.
	firstLayerWords = 1 << 17
	maxLayers       = 3
	// At this load a layer is wrong about one key in a hundred. The last one goes on filling.
	keysPerWord = 5
	// Beyond this many keys most answers are "maybe", and LevelDB's own filters do the work.
	filterCapacity = 16 << 20
)

// keyFilter is a Bloom filter of a store's keys, with all bits of a key in one word.
// A table of messages is asked mostly for new keys, which LevelDB is slow to deny.
type keyFilter struct {
	// complete says that every key on disk has been added.
	complete atomic.Bool

	mu     sync.Mutex
	layers []filterLayer
	// room is the number of keys that the newest layer can still take.
	room int
}

// filterLayer has a length that is a power of two.
type filterLayer []uint64

func (l filterLayer) locate(hash uint64) (word *uint64, bits uint64) {
	return &l[hash>>24&uint64(len(l)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f *keyFilter) add(key []byte) {
	hash := maphash.Bytes(hashSeed, key)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.has(hash) {
		return
	}
	if f.room == 0 && len(f.layers) < maxLayers {
		words := firstLayerWords << len(f.layers)
		f.layers, f.room = append(f.layers, make(filterLayer, words)), words*keysPerWord
	}
	word, bits := f.layers[len(f.layers)-1].locate(hash)
	*word |= bits
	f.room--
}

func (f *keyFilter) mayHold(key string) bool {
	if !f.complete.Load() {
		return true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.has(maphash.String(hashSeed, key))
}

func (f *keyFilter) has(hash uint64) bool {
	for _, layer := range f.layers {
		if word, bits := layer.locate(hash); *word&bits == bits {
			return true
		}
	}
	return false
}
