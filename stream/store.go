package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	leveldberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// The cache goes to disk at this size or age. Both also bound what a crash leaves to restore.
	maxCacheBytes = 4 << 20
	maxCacheAge   = 30 * time.Second
	entryOverhead = 64

	entryPrefix   = "e"
	checkpointKey = "c"
)

// store is the local copy of one partition of a table topic. A read looks at the
// open batch's writes, then at committed writes still in memory, then at the disk.
// A nil value in memory is a delete.
type store struct {
	origin topicPartition
	dir    string

	mu         sync.Mutex
	staged     map[string][]byte
	cache      map[string][]byte
	cacheBytes int
	db         *leveldb.DB
	checkpoint checkpoint
	// current says that the store has caught up with its topic.
	current   bool
	flushedAt time.Time
	fault     error
}

// checkpoint says what the disk holds. It is written in one step with the entries.
type checkpoint struct {
	TopicID [16]byte `json:"topicId"`
	// Next is the first offset of the topic that the entries do not reflect.
	Next int64 `json:"next"`
	// AsOf is when the entries were last known to be complete.
	AsOf time.Time `json:"asOf"`
}

// openStore opens the store in dir, or starts a fresh one where that is damaged or not usable.
func openStore(dir string, origin topicPartition, fresh checkpoint, usable func(checkpoint) bool) (*store, error) {
	s := &store{origin: origin, dir: dir, staged: map[string][]byte{}, cache: map[string][]byte{}, flushedAt: time.Now()}
	options := &opt.Options{Filter: filter.NewBloomFilter(10), BlockCacheCapacity: 4 << 20}
	var err error
	if s.db, err = leveldb.OpenFile(dir, options); err == nil {
		saved, err := s.db.Get([]byte(checkpointKey), nil)
		if err == nil && json.Unmarshal(saved, &s.checkpoint) == nil && usable(s.checkpoint) {
			return s, nil
		}
		_ = s.db.Close()
	} else if !leveldberrors.IsCorrupted(err) {
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}

	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	s.checkpoint = fresh
	if s.db, err = leveldb.OpenFile(dir, options); err != nil {
		return nil, fmt.Errorf("creating the state in %s: %w", dir, err)
	}
	return s, nil
}

func (s *store) get(key string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, found := s.staged[key]; found {
		return value, nil
	}
	if value, found := s.cache[key]; found {
		return value, nil
	}
	value, err := s.db.Get([]byte(entryPrefix+key), nil)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, nil
	}
	return value, s.failed(err)
}

// stage notes a write of the open batch.
func (s *store) stage(key string, value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged[key] = value
}

// stagedRecords gives the last value of each key that the open batch has written.
func (s *store) stagedRecords() []*kgo.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := make([]*kgo.Record, 0, len(s.staged))
	for key, value := range s.staged {
		records = append(records, &kgo.Record{Topic: s.origin.topic, Partition: s.origin.partition, Key: []byte(key), Value: value})
	}
	return records
}

// commit keeps the open batch's writes, which Kafka has taken as these records.
func (s *store) commit(written []*kgo.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, value := range s.staged {
		s.put(key, value)
	}
	clear(s.staged)
	if len(written) > 0 {
		s.checkpoint.Next = written[len(written)-1].Offset + 1
	}
	return s.flushIfDue()
}

// apply takes a record that was read from the topic.
func (s *store) apply(record *kgo.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The copy lets go of the fetch that the record points into.
	s.put(string(record.Key), bytes.Clone(record.Value))
	s.checkpoint.Next = record.Offset + 1
	if s.cacheBytes < maxCacheBytes {
		return nil
	}
	return s.flush()
}

func (s *store) caughtUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = true
}

func (s *store) put(key string, value []byte) {
	if old, found := s.cache[key]; found {
		s.cacheBytes += len(value) - len(old)
	} else {
		s.cacheBytes += len(key) + len(value) + entryOverhead
	}
	s.cache[key] = value
}

func (s *store) flushIfDue() error {
	if s.cacheBytes < maxCacheBytes && (len(s.cache) == 0 || time.Since(s.flushedAt) < maxCacheAge) {
		return nil
	}
	return s.flush()
}

// flush needs no fsync: what the disk loses, Kafka has.
func (s *store) flush() error {
	if s.flushedAt = time.Now(); s.current {
		s.checkpoint.AsOf = s.flushedAt
	}
	saved, err := json.Marshal(s.checkpoint)
	if err != nil {
		return err
	}
	var batch leveldb.Batch
	batch.Put([]byte(checkpointKey), saved)
	// LevelDB inserts sorted keys several times faster.
	for _, key := range slices.Sorted(maps.Keys(s.cache)) {
		if value := s.cache[key]; value != nil {
			batch.Put([]byte(entryPrefix+key), value)
		} else {
			batch.Delete([]byte(entryPrefix + key))
		}
	}
	if err := s.db.Write(&batch, nil); err != nil {
		return s.failed(err)
	}
	clear(s.cache)
	s.cacheBytes = 0
	return nil
}

func (s *store) scan(from string, visit func(key string, value []byte) bool) error {
	s.mu.Lock()
	var err error
	if len(s.cache) > 0 {
		err = s.flush()
	}
	s.mu.Unlock()
	if err != nil {
		return err
	}
	entries := s.db.NewIterator(&util.Range{Start: []byte(entryPrefix + from)}, &opt.ReadOptions{DontFillCache: true})
	defer entries.Release()
	for entries.Next() && visit(string(entries.Key()[len(entryPrefix):]), append([]byte{}, entries.Value()...)) {
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failed(entries.Error())
}

// failed remembers the first error of the disk, which goka would pass on only as text.
func (s *store) failed(err error) error {
	if err == nil {
		return nil
	}
	if s.fault == nil {
		s.fault = fmt.Errorf("the state in %s: %w", s.dir, err)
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
	if s.fault == nil && s.flush() == nil {
		return s.db.Close()
	}
	_ = s.db.Close()
	return os.RemoveAll(s.dir)
}
