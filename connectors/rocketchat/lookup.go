package rocketchat

import (
	"context"
	"errors"
	"fmt"

	rc "hubbub/internal/rocketchat"
)

// lookUp finds the rooms that the account has not joined. It takes a request
// for each, so it runs apart from the listing, which must not wait for a rate limit.
func (d *directory) lookUp(ctx context.Context) {
	for d.lookUpDue.await(ctx, never) {
		names, discussions := d.unresolved()
		for _, name := range names {
			d.persist(ctx, "the search for rooms", func(*rc.Socket) error { return d.lookUpName(ctx, name) })
		}
		for _, id := range discussions {
			d.persist(ctx, "the search for rooms", func(*rc.Socket) error { return d.lookUpDiscussion(ctx, id) })
		}
		d.mu.Lock()
		d.reconcile(ctx)
		d.mu.Unlock()
	}
}

// unresolved includes rooms that fail, as they may have been deleted or replaced.
func (d *directory) unresolved() (names, discussions []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	doubtful := func(id string) bool {
		_, known := d.known[id]
		r := d.followed[id]
		return !d.joined[id] && (!known || r != nil && r.failing.Load())
	}
	for _, name := range d.config.names {
		if d.unlisted || doubtful(d.named[name]) {
			names = append(names, name)
		}
	}
	for id, parentID := range d.discussions {
		if parentID != "" && doubtful(id) {
			discussions = append(discussions, id)
		}
	}
	return names, discussions
}

func nameSubject(name string) string { return fmt.Sprintf("room %q", name) }

func (d *directory) lookUpName(ctx context.Context, name string) error {
	info, err := d.client.RoomByName(ctx, name)
	switch {
	case errors.Is(err, rc.ErrNotFound):
		err = fmt.Errorf("%s has no room of that name; use the name that the room's address ends in, with the same letter case", d.client.URL())
	case err == nil && info.Type != rc.Public && info.Type != rc.Private:
		err = errors.New("only channels and private groups are read; remove it from the list")
	case err != nil && !refused(err):
		return err
	}
	d.task.Report(nameSubject(name), explainAccess(err))

	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil {
		delete(d.named, name)
	} else {
		d.known[info.ID], d.named[name] = info, info.ID
	}
	d.reconcile(ctx)
	return nil
}

func (d *directory) lookUpDiscussion(ctx context.Context, id string) error {
	info, err := d.client.RoomByID(ctx, id)
	closed := errors.Is(err, rc.ErrNotFound) || errors.Is(err, rc.ErrNotAllowed) || errors.Is(err, rc.ErrArchived)
	if err != nil && !refused(err) {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case closed:
		d.discussions[id] = ""
	case err == nil:
		d.known[id] = info
	}
	d.reconcile(ctx)
	return nil
}

// explainAccess adds what to do about a room that the account cannot read.
func explainAccess(err error) error {
	switch {
	case errors.Is(err, rc.ErrNotAllowed), errors.Is(err, rc.ErrNotFound):
		return fmt.Errorf("%w; add the account to the room, or remove the room from the list", err)
	case errors.Is(err, rc.ErrArchived):
		return fmt.Errorf("%w; unarchive the room, or remove it from the list", err)
	}
	return err
}
