package stream

import (
	"bytes"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A graph's caches go to disk at this size in all, or at this age. Both also bound what a crash leaves to restore.
	maxCacheBytes = 6 << 20
	maxCacheAge   = 30 * time.Second
	// A store that is read from its topic has a share of its own.
	maxRestoreCacheBytes = 2 << 20
)

// store is the local copy of one partition of a table topic. A read asks the filter of
// all its keys, then looks at the uncommitted writes, at committed writes still in memory, and at the disk.
type store struct {
	origin topicPartition

	mu            sync.Mutex
	staged, cache memtable
	disk          *disk
	checkpoint    checkpoint
	// current says that the store has caught up with its topic.
	current   bool
	flushedAt time.Time
	// dirty says that the cache holds writes that the disk lacks.
	dirty bool
	fault error
}

func openStore(dir string, origin topicPartition, fresh checkpoint, usable func(checkpoint) bool) (s *store, err error) {
	s = &store{origin: origin, flushedAt: time.Now()}
	s.disk, s.checkpoint, err = openDisk(dir, fresh, usable)
	return s, err
}

func (s *store) get(key string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.disk.keys.mayHold(key) {
		return nil, nil
	}
	for _, table := range []*memtable{&s.staged, &s.cache} {
		if value, found := table.get([]byte(key)); found {
			return bytes.Clone(value), nil
		}
	}
	value, err := s.disk.get(key)
	return value, s.failed(err)
}

// stage notes a write that is not committed yet.
func (s *store) stage(key string, value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disk.keys.add([]byte(key))
	s.staged.put([]byte(key), value)
}

func (s *store) stagedSize() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.staged.size()
}

// commit keeps the staged writes, the last of which Kafka has taken at this offset.
func (s *store) commit(lastOffset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache.count == 0 {
		s.cache, s.staged = s.staged, s.cache
	}
	for key, value := range s.staged.all() {
		s.cache.put(key, value)
	}
	s.staged.reset()
	s.checkpoint.Next, s.dirty = lastOffset+1, true
}

// apply takes a record that was read from the topic.
func (s *store) apply(record *kgo.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disk.keys.add(record.Key)
	s.cache.put(record.Key, record.Value)
	s.checkpoint.Next, s.dirty = record.Offset+1, true
	if s.cache.size() < maxRestoreCacheBytes {
		return nil
	}
	return s.flush(true)
}

func (s *store) caughtUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = true
}

func (s *store) cacheSize() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cache.size()
}

func (s *store) isSaveDue() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dirty && time.Since(s.flushedAt) > maxCacheAge
}

// save brings the disk up to the last commit. Unless evicted, the cache goes on answering reads.
func (s *store) save(evict bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.dirty && !evict {
		return nil
	}
	return s.flush(evict)
}

func (s *store) flush(evict bool) error {
	if s.flushedAt = time.Now(); s.current {
		s.checkpoint.AsOf = s.flushedAt
	}
	if err := s.disk.write(&s.cache, s.checkpoint); err != nil {
		return s.failed(err)
	}
	if s.dirty = false; evict {
		s.cache.reset()
	}
	return nil
}

func (s *store) scan(from string, visit func(key string, value []byte) bool) error {
	if err := s.save(false); err != nil {
		return err
	}
	err := s.disk.scan(from, func(key, value []byte) bool { return visit(string(key), append([]byte{}, value...)) })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed(err)
}

// failed remembers the first error of the disk, which goka would pass on only as text.
func (s *store) failed(err error) error {
	if err == nil {
		return nil
	}
	if s.fault == nil {
		s.fault = fmt.Errorf("the state in %s: %w", s.disk.dir, err)
	}
	return s.fault
}

func (s *store) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}

// close saves the committed writes, or deletes a store that has failed.
func (s *store) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil && s.flush(true) == nil {
		return s.disk.close()
	}
	_ = s.disk.close()
	return os.RemoveAll(s.disk.dir)
}
