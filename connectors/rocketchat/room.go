package rocketchat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	rc "hubbub/internal/rocketchat"
	"hubbub/schemas"
)

// A description is what the directory last knew of a room.
type description struct {
	rc.Room
	private, named bool
}

// readable is false only for a moment, between a change of privacy and the listing that follows it.
func (d *description) readable() bool { return d.named || !d.private }

// label is the name that people know. A discussion's own name is random.
func (d *description) label() string {
	if d.ParentID != "" {
		return cmp.Or(d.Title, d.Name)
	}
	return d.Name
}

var errPrivacyChanged = errors.New("the room's privacy has just changed")

// A room is read in three ways at once: its stream, its syncs and its history.
// Only the last two move its checkpoint, so the stream may lose anything.
type room struct {
	*source
	id          string
	description atomic.Pointer[description]
	checkpoint  *checkpoint
	stop        context.CancelFunc
	failing     atomic.Bool

	syncDue, renewalDue signal

	mu       sync.Mutex
	suspects []string // named by a bulk delete, and not yet looked up
}

func (d *directory) startRoom(ctx context.Context, described *description, born bool) *room {
	r := &room{source: d.source, id: described.ID, checkpoint: d.loadCheckpoint(described.ID), syncDue: newSignal(), renewalDue: newSignal()}
	r.description.Store(described)
	ctx, r.stop = context.WithCancel(ctx)
	d.log.Info("reading a room", "room", described.label())
	d.running.Go(func() { r.listen(ctx) })
	d.running.Go(func() { r.keepSynced(ctx) })
	d.running.Go(func() { r.readHistory(ctx, born) })
	if d.config.discussions && !described.private && described.ParentID == "" {
		d.running.Go(func() { r.findDiscussions(ctx) })
	}
	return r
}

// persist is the source's, with the room named in any problem.
func (r *room) persist(ctx context.Context, part string, step func(*rc.Socket) error) bool {
	return r.source.persist(ctx, r.subject(part), func(socket *rc.Socket) error {
		err := step(socket)
		r.failing.Store(refused(err))
		return explainAccess(err)
	})
}

func (r *room) subject(part string) string {
	return fmt.Sprintf("the %s of room %q", part, r.description.Load().label())
}

// findDiscussions covers those that began before this run; later ones are announced by a message.
func (r *room) findDiscussions(ctx context.Context) {
	r.persist(ctx, "discussions", func(*rc.Socket) error {
		ids, err := r.client.Discussions(ctx, r.id)
		for _, id := range ids {
			r.directory.discovered(r.id, id)
		}
		if refused(err) || errors.Is(err, rc.ErrAddress) {
			return nil // discussions are switched off, or the stream already names the fault
		}
		return err
	})
}

// convert gives the message as Hubbub stores it, if it is wanted.
func (r *room) convert(described *description, m rc.Message, origin schemas.Origin) (schemas.Message, bool) {
	if m.DiscussionID != "" && !m.Deleted {
		r.directory.discovered(r.id, m.DiscussionID)
	}
	kind := schemas.RoomPublic
	if described.private {
		kind = schemas.RoomPrivate
	}
	return schemas.Message{
		ID: m.ID, RoomID: r.id, RoomName: described.label(), RoomKind: kind, UserID: m.UserID, User: m.Username,
		Text: m.Text, SentAt: m.SentAt, UpdatedAt: m.UpdatedAt, ThreadID: m.ThreadID, Type: m.Type,
		Link: r.client.Link(described.Room, m.ID), Deleted: m.Deleted, Bot: m.Bot, Origin: origin,
	}, m.Deleted || !m.SentAt.Before(r.config.since)
}

// convertFetched prepares messages that came over REST. Those sent up to
// historyEnd are history, which alerts nobody.
func (r *room) convertFetched(messages []rc.Message, historyEnd time.Time) ([]schemas.Message, error) {
	described := r.description.Load()
	if !described.readable() {
		return nil, errPrivacyChanged
	}
	converted := make([]schemas.Message, 0, len(messages))
	for _, m := range messages {
		origin := schemas.OriginCatchUp
		if !m.Deleted && !m.SentAt.After(historyEnd) {
			origin = schemas.OriginHistory
		}
		if message, wanted := r.convert(described, m, origin); wanted {
			converted = append(converted, message)
		}
	}
	return converted, nil
}

// publishFetched returns after Kafka's acknowledgement, with the number of messages that were news.
func (r *room) publishFetched(messages []rc.Message, historyEnd time.Time) (int, error) {
	converted, err := r.convertFetched(messages, historyEnd)
	if err != nil {
		return 0, err
	}
	return r.publisher.publish(converted)
}
