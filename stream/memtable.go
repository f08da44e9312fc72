package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"
	"sync"
)

// memtable maps keys to values, where a nil value is a delete. It holds no pointers and
// keeps its entries side by side: a Go map costs far more in cache misses and collections.
// Its zero value is ready for use. The slices that it gives are valid until it is next changed.
type memtable struct {
	// An entry is the lengths of its key and value, as 32-bit numbers, and then the two.
	// Its position is its block's number and its place there. A large entry has a block to itself.
	blocks [][]byte
	// A slot has the upper bits of a key's hash, above the entry's position plus 1.
	slots        []uint64
	count, bytes int
}

const (
	blockSize    = 32 << 10
	entryHeader  = 8
	positionMask = 1<<40 - 1
	deletedValue = 1<<32 - 1
	// replacedKey marks the key length of an entry that a later one stands for.
	replacedKey = 1 << 31
)

var (
	hashSeed    = maphash.MakeSeed()
	spareBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}
)

// size is the memory in use.
func (m *memtable) size() int { return m.bytes + 16*m.count }

func (m *memtable) from(position int) []byte {
	return m.blocks[position/blockSize][position%blockSize:]
}

func (m *memtable) entry(position int) (key, value []byte) {
	data := m.from(position)
	middle := entryHeader + int(binary.LittleEndian.Uint32(data)&^replacedKey)
	if size := binary.LittleEndian.Uint32(data[4:]); size != deletedValue {
		value = data[middle : middle+int(size)]
	}
	return data[entryHeader:middle], value
}

// find gives the key's slot, or the empty one that it would take. There must be slots.
func (m *memtable) find(key []byte) (slot *uint64, tag uint64) {
	hash := maphash.Bytes(hashSeed, key)
	tag = hash &^ positionMask
	for i := hash; ; i++ {
		slot = &m.slots[i&uint64(len(m.slots)-1)]
		if *slot == 0 {
			return slot, tag
		}
		if *slot&^positionMask == tag {
			if stored, _ := m.entry(int(*slot&positionMask) - 1); bytes.Equal(stored, key) {
				return slot, tag
			}
		}
	}
}

func (m *memtable) get(key []byte) (value []byte, found bool) {
	if m.count == 0 {
		return nil, false
	}
	slot, _ := m.find(key)
	if *slot != 0 {
		_, value = m.entry(int(*slot&positionMask) - 1)
	}
	return value, *slot != 0
}

func (m *memtable) put(key, value []byte) {
	if 4*m.count >= 3*len(m.slots) {
		m.grow()
	}
	slot, tag := m.find(key)
	if at := int(*slot&positionMask) - 1; at < 0 {
		m.count++
	} else if _, old := m.entry(at); len(old) == len(value) && (old == nil) == (value == nil) {
		copy(old, value)
		return
	} else {
		binary.LittleEndian.PutUint32(m.from(at), uint32(len(key))|replacedKey)
	}
	*slot = tag | uint64(m.append(key, value)+1)
}

func (m *memtable) append(key, value []byte) (position int) {
	size, last := entryHeader+len(key)+len(value), len(m.blocks)-1
	if last < 0 || len(m.blocks[last])+size > blockSize {
		if last++; size > blockSize {
			m.blocks = append(m.blocks, make([]byte, 0, size))
		} else {
			m.blocks = append(m.blocks, spareBlocks.Get().(*[blockSize]byte)[:0])
		}
		m.bytes += cap(m.blocks[last])
	}
	block, valueSize := m.blocks[last], uint32(len(value))
	if value == nil {
		valueSize = deletedValue
	}
	header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(block, uint32(len(key))), valueSize)
	m.blocks[last] = append(append(header, key...), value...)
	return last*blockSize + len(block)
}

func (m *memtable) grow() {
	m.slots = make([]uint64, max(16, 2*len(m.slots)))
	for at := range m.positions() {
		key, _ := m.entry(at)
		slot, tag := m.find(key)
		*slot = tag | uint64(at+1)
	}
}

func (m *memtable) positions() iter.Seq[int] {
	return func(yield func(int) bool) {
		for number, block := range m.blocks {
			for at := 0; at < len(block); {
				if binary.LittleEndian.Uint32(block[at:])&replacedKey == 0 && !yield(number*blockSize+at) {
					return
				}
				key, value := m.entry(number*blockSize + at)
				at += entryHeader + len(key) + len(value)
			}
		}
	}
}

func (m *memtable) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for at := range m.positions() {
			if key, value := m.entry(at); !yield(key, value) {
				return
			}
		}
	}
}

// sorted gives the entries in the byte order of their keys.
func (m *memtable) sorted() iter.Seq2[[]byte, []byte] {
	type place struct {
		// head is the start of the key, which decides most comparisons without a look at the entry.
		head uint64
		at   int
	}
	places := make([]place, 0, m.count)
	for at := range m.positions() {
		var head [8]byte
		key, _ := m.entry(at)
		copy(head[:], key)
		places = append(places, place{binary.BigEndian.Uint64(head[:]), at})
	}
	slices.SortFunc(places, func(a, b place) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		first, _ := m.entry(a.at)
		second, _ := m.entry(b.at)
		return bytes.Compare(first, second)
	})
	return func(yield func(key, value []byte) bool) {
		for _, p := range places {
			if key, value := m.entry(p.at); !yield(key, value) {
				return
			}
		}
	}
}

// reset keeps the slots for the next fill, unless they were far more than the last one needed.
func (m *memtable) reset() {
	if m.count == 0 {
		return
	}
	for _, block := range m.blocks {
		if cap(block) == blockSize {
			spareBlocks.Put((*[blockSize]byte)(block[:blockSize]))
		}
	}
	if m.count < len(m.slots)/16 {
		m.slots = nil
	}
	clear(m.slots)
	*m = memtable{slots: m.slots}
}
