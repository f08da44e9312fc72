package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/syndtr/goleveldb/leveldb"
	leveldberrors "github.com/syndtr/goleveldb/leveldb/errors"
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
)

const (
	entryPrefix   = "e"
	checkpointKey = "c"
)

var diskOptions = opt.Options{
	// Writes come in large sorted transactions, which go straight into files. Merging many files at a
	// time rewrites each entry less often; where reads suffer from that, LevelDB merges sooner by itself.
	WriteBuffer: 512 << 10, CompactionL0Trigger: 64, WriteL0SlowdownTrigger: 192, WriteL0PauseTrigger: 256,
	// Without a block cache, each open file keeps its index and filter. A small cache would read them
	// again for nearly every key, and the system caches the data anyway.
	DisableBlockCache: true, OpenFilesCacheCapacity: 200,
	BlockSize: 8 << 10, Compression: opt.NoCompression, Filter: filter.NewBloomFilter(10),
}

// checkpoint says what the disk holds. It is written in one step with the entries.
type checkpoint struct {
	TopicID [16]byte `json:"topicId"`
	// Next is the first offset of the topic that the entries do not reflect.
	Next int64 `json:"next"`
	// AsOf is when the entries were last known to be complete.
	AsOf time.Time `json:"asOf"`
}

// disk is the part of a store that is in LevelDB.
type disk struct {
	dir string
	db  *leveldb.DB
	// keys learns those on disk by itself. The store adds new ones.
	keys keyFilter

	learning     sync.WaitGroup
	stopLearning func()
}

// openDisk opens dir, or starts afresh where that is damaged or not usable.
func openDisk(dir string, fresh checkpoint, usable func(checkpoint) bool) (d *disk, saved checkpoint, err error) {
	d = &disk{dir: dir, stopLearning: func() {}}
	if d.db, err = leveldb.OpenFile(dir, &diskOptions); err == nil {
		stored, err := d.db.Get([]byte(checkpointKey), nil)
		if err == nil && json.Unmarshal(stored, &saved) == nil && usable(saved) {
			d.learnKeys()
			return d, saved, nil
		}
		_ = d.db.Close()
	} else if !leveldberrors.IsCorrupted(err) {
		return nil, fresh, fmt.Errorf("opening the state in %s: %w", dir, err)
	}

	if err := os.RemoveAll(dir); err != nil {
		return nil, fresh, err
	}
	if d.db, err = leveldb.OpenFile(dir, &diskOptions); err != nil {
		return nil, fresh, fmt.Errorf("creating the state in %s: %w", dir, err)
	}
	d.keys.complete.Store(true)
	return d, fresh, nil
}

// learnKeys fills the filter in the background, so that a start need not wait for it.
func (d *disk) learnKeys() {
	ctx, cancel := context.WithCancel(context.Background())
	d.stopLearning = cancel
	d.learning.Go(func() {
		count := 0
		err := d.scan("", func(key, _ []byte) bool {
			d.keys.add(key)
			count++
			return count < filterCapacity && ctx.Err() == nil
		})
		d.keys.complete.Store(err == nil && count < filterCapacity && ctx.Err() == nil)
	})
}

func (d *disk) get(key string) ([]byte, error) {
	value, err := d.db.Get([]byte(entryPrefix+key), nil)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, nil
	}
	return value, err
}

// write takes a nil value for a delete.
func (d *disk) write(entries *memtable, at checkpoint) error {
	saved, err := json.Marshal(at)
	if err != nil {
		return err
	}
	tx, err := d.db.OpenTransaction()
	if err != nil {
		return err
	}
	defer tx.Discard()
	if err := tx.Put([]byte(checkpointKey), saved, nil); err != nil {
		return err
	}
	prefixed := []byte(entryPrefix)
	// LevelDB inserts sorted keys several times faster.
	for key, value := range entries.sorted() {
		if prefixed = append(prefixed[:len(entryPrefix)], key...); value == nil {
			err = tx.Delete(prefixed, nil)
		} else {
			err = tx.Put(prefixed, value, nil)
		}
		if err != nil {
			return err
		}
	}
	return tx.Commit()
}

// scan lends visit each key and value until it returns.
func (d *disk) scan(from string, visit func(key, value []byte) bool) error {
	entries := d.db.NewIterator(&util.Range{Start: []byte(entryPrefix + from)}, &opt.ReadOptions{DontFillCache: true})
	defer entries.Release()
	for more := true; more && entries.Next(); {
		more = visit(entries.Key()[len(entryPrefix):], entries.Value())
	}
	return entries.Error()
}

func (d *disk) close() error {
	d.stopLearning()
	d.learning.Wait()
	return d.db.Close()
}
