package rocketchat

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	rc "hubbub/internal/rocketchat"
)

// maxRooms bounds the goroutines and subscriptions of one connector.
const maxRooms = 5000

// The directory decides which rooms are read, and starts and stops them.
type directory struct {
	*source
	listDue, lookUpDue signal
	running            sync.WaitGroup

	mu sync.Mutex
	// known keeps a room that the account has left, so that it fails by name.
	known       map[string]rc.Room
	joined      map[string]bool
	named       map[string]string // room ids by the name in the config
	discussions map[string]string // parents by room id; empty once found unreadable
	followed    map[string]*room
	unlisted    bool // the server does not say which rooms are joined
	// since is the server's time at the first listing.
	since time.Time
}

func newDirectory(s *source) *directory {
	return &directory{
		source: s, listDue: newSignal(), lookUpDue: newSignal(),
		known: map[string]rc.Room{}, named: map[string]string{}, discussions: map[string]string{}, followed: map[string]*room{},
	}
}

// watch keeps the list of joined rooms current.
func (d *directory) watch(ctx context.Context) {
	for d.listDue.await(ctx, d.config.roomsInterval) {
		d.persist(ctx, "the list of rooms", func(*rc.Socket) error { return d.list(ctx) })
	}
}

// list starts rooms, which run until ctx ends.
func (d *directory) list(ctx context.Context) error {
	rooms, err := d.client.Rooms(ctx)
	// Named rooms can still be looked up one by one where a gateway bars the listing.
	if err != nil && (d.config.everyPublic || !errors.Is(err, rc.ErrAddress) && !refused(err)) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.since.IsZero() {
		d.since = d.client.Clock().Add(time.Second) // the clock errs early
	}
	d.joined, d.unlisted = map[string]bool{}, err != nil
	for _, info := range rooms {
		if info.Type == rc.Public || info.Type == rc.Private {
			d.known[info.ID], d.joined[info.ID] = info, true
		}
	}
	for _, name := range d.config.names {
		if id := d.findJoined(name); id != "" {
			d.named[name] = id
			d.task.Report(nameSubject(name), nil)
		}
	}
	d.reconcile(ctx)
	d.lookUpDue.raise()
	return nil
}

// findJoined also takes a title or another letter case, if only one room fits.
func (d *directory) findJoined(name string) string {
	var alike []string
	for id := range d.joined {
		info := d.known[id]
		if info.Name == name {
			return id
		}
		if strings.EqualFold(info.Name, name) || strings.EqualFold(info.Title, name) {
			alike = append(alike, id)
		}
	}
	if len(alike) != 1 {
		return ""
	}
	return alike[0]
}

// discovered notes a discussion that was started in a room.
func (d *directory) discovered(parentID, discussionID string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, seen := d.discussions[discussionID]; !seen && d.config.discussions {
		d.discussions[discussionID] = parentID
		d.lookUpDue.raise()
	}
}

// private also holds for a public room inside a private team or room, which outsiders cannot see.
func (d *directory) private(info rc.Room, privateTeams map[string]bool) bool {
	parent := d.known[info.ParentID]
	return info.Type != rc.Public || privateTeams[info.TeamID] || parent.Type == rc.Private || privateTeams[parent.TeamID]
}

func (d *directory) wanted() map[string]*description {
	privateTeams := map[string]bool{}
	for _, info := range d.known {
		if info.TeamMain && info.TeamID != "" && info.Type == rc.Private {
			privateTeams[info.TeamID] = true
		}
	}
	wanted := map[string]*description{}
	for _, id := range d.named {
		wanted[id] = &description{Room: d.known[id], private: d.private(d.known[id], privateTeams), named: true}
	}
	addPublic := func(id string) {
		if info, ok := d.known[id]; ok && wanted[id] == nil && !d.private(info, privateTeams) {
			wanted[id] = &description{Room: info}
		}
	}
	if d.config.everyPublic {
		for id := range d.joined {
			addPublic(id)
		}
	}
	for id, parentID := range d.discussions {
		if wanted[parentID] != nil {
			addPublic(id)
		}
	}
	return wanted
}

func (d *directory) reconcile(ctx context.Context) {
	wanted := d.wanted()
	for id, r := range d.followed {
		if wanted[id] == nil {
			r.stop()
			delete(d.followed, id)
		}
	}
	var crowded, empty error
	for id, description := range wanted {
		switch r := d.followed[id]; {
		case r != nil:
			r.description.Store(description)
		case len(d.followed) == maxRooms:
			crowded = fmt.Errorf("only %d of %d rooms are read; name fewer, or split them over several connectors", maxRooms, len(wanted))
		default:
			// A room that has only just been created has no past, so its first messages are news.
			born := description.CreatedAt.After(d.since) && d.client.Clock().Sub(description.CreatedAt) < time.Hour
			d.followed[id] = d.startRoom(ctx, description, born)
		}
	}
	if len(wanted) == 0 && len(d.config.names) == 0 {
		empty = errors.New("the account has joined no public room; add it to the rooms that Hubbub should read")
	}
	d.task.Report("the choice of rooms", errors.Join(crowded, empty))
}

func (d *directory) rooms() map[string]*room {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.followed)
}

// refused tells Rocket.Chat's own "no" from an outage.
func refused(err error) bool {
	_, ok := errors.AsType[*rc.Refusal](err)
	return ok
}
