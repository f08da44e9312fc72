package subscriptions

import (
	"bytes"
	"encoding/json"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sort"
	"sync"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/topics"
	"hubbub/schemas"
)

// catalog is this instance's copy of the subscriptions and the read positions.
type catalog struct {
	topics topics.Names
	log    *slog.Logger

	mu        sync.RWMutex
	entries   map[uuid.UUID]catalogEntry
	shelves   map[Owner]*shelf
	positions map[string]schemas.ReadPosition
}

// catalogEntry stays encoded, which takes a fraction of the memory.
type catalogEntry struct {
	shelf *shelf
	value []byte
}

type shelf struct {
	owner Owner
	ids   []uuid.UUID // ascending
}

func newCatalog(names topics.Names, log *slog.Logger) *catalog {
	return &catalog{
		topics: names, log: log,
		entries: map[uuid.UUID]catalogEntry{}, shelves: map[Owner]*shelf{}, positions: map[string]schemas.ReadPosition{},
	}
}

func (c *catalog) apply(records []*kgo.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, record := range records {
		apply := c.applySubscription
		if record.Topic == c.topics.ReadPositions {
			apply = c.applyPosition
		}
		if err := apply(string(record.Key), record.Value); err != nil {
			c.log.Warn("skipping a record that cannot be read", "topic", record.Topic, "offset", record.Offset, "error", err)
		}
	}
}

func (c *catalog) applyPosition(name string, value []byte) error {
	if value == nil {
		delete(c.positions, name)
		return nil
	}
	var position schemas.ReadPosition
	if err := json.Unmarshal(value, &position); err != nil {
		return err
	}
	c.positions[name] = position
	return nil
}

func (c *catalog) applySubscription(key string, value []byte) error {
	id, err := uuid.Parse(key)
	if err != nil {
		return err
	}
	if old, found := c.entries[id]; found {
		delete(c.entries, id)
		at := old.shelf.place(id)
		if old.shelf.ids = slices.Delete(old.shelf.ids, at, at+1); len(old.shelf.ids) == 0 {
			delete(c.shelves, old.shelf.owner)
		}
	}
	if value == nil {
		return nil
	}
	var stored schemas.Subscription
	if err := json.Unmarshal(value, &stored); err != nil {
		return err
	}
	owner := Owner{stored.Group, stored.User}
	if c.shelves[owner] == nil {
		c.shelves[owner] = &shelf{owner: owner}
	}
	s := c.shelves[owner]
	s.ids = slices.Insert(s.ids, s.place(id), id)
	// A record's bytes would keep its whole batch in memory.
	c.entries[id] = catalogEntry{s, bytes.Clone(value)}
	return nil
}

func (s *shelf) place(id uuid.UUID) int {
	at, _ := slices.BinarySearchFunc(s.ids, id, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	return at
}

func (e catalogEntry) decode() (stored schemas.Subscription) {
	_ = json.Unmarshal(e.value, &stored) // applySubscription has done so before
	return stored
}

// lookup takes only the spelling of an id that Create gives, as ids are record keys.
func (c *catalog) lookup(id string) (catalogEntry, bool) {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.String() != id {
		return catalogEntry{}, false
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	entry, found := c.entries[parsed]
	return entry, found
}

func (c *catalog) get(owner Owner, id string) (schemas.Subscription, error) {
	if entry, found := c.lookup(id); found && entry.shelf.owner == owner {
		return entry.decode(), nil
	}
	return schemas.Subscription{}, ErrNotFound
}

func (c *catalog) count(owner Owner) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.shelves[owner]; s != nil {
		return len(s.ids)
	}
	return 0
}

func (c *catalog) list(owner Owner, after string) iter.Seq2[string, schemas.Subscription] {
	return func(yield func(string, schemas.Subscription) bool) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		s := c.shelves[owner]
		if s == nil {
			return
		}
		for _, id := range s.ids[sort.Search(len(s.ids), func(i int) bool { return s.ids[i].String() > after }):] {
			if !yield(id.String(), c.entries[id].decode()) {
				return
			}
		}
	}
}

func (c *catalog) position(name string) schemas.ReadPosition {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.positions[name])
}
