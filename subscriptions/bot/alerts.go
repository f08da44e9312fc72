package bot

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hubbub/schemas"
	"hubbub/subscriptions"
)

const (
	// A user's latest maxSeen matches are remembered. That covers a batch which is
	// read again, an event that comes twice, and one that matches two subscriptions.
	matchBatch = 256
	maxSeen    = 1024
	seenBytes  = 8
	// maxWaiting is the number of matches that a digest lists. It counts the rest.
	maxWaiting = 100
	// maxRefusals ends the attempts at a post, as when the user has blocked the bot.
	maxRefusals = 5
	retryPause  = time.Second
)

// collect moves matches into their users' conversations, and only then acknowledges them.
func (t *term) collect(ctx context.Context) error {
	reader, err := t.config.Service.ReadGroup(ctx, schemas.ChatGroup)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		matches, err := reader.Next(ctx, matchBatch)
		if err != nil {
			return err
		}
		byUser, members := map[string][]subscriptions.Match{}, map[membership]bool{}
		for _, match := range matches {
			if t.mayTell(ctx, match, members) {
				byUser[match.Owner.User] = append(byUser[match.Owner.User], match)
			}
		}
		if ctx.Err() != nil {
			return nil
		}
		err = t.store.update(ctx, func(userID string, c *conversation) {
			for _, match := range byUser[userID] {
				c.add(match)
			}
		}, slices.Collect(maps.Keys(byUser))...)
		if err != nil {
			return err
		}
		raise(t.posted)
		if err := reader.Ack(ctx, len(matches)); err != nil {
			return err
		}
	}
}

type membership struct{ roomID, userID string }

// mayTell asks the server anew for each batch, so that leaving a private room ends its alerts. In doubt it says no.
func (t *term) mayTell(ctx context.Context, match subscriptions.Match, members map[membership]bool) bool {
	event := match.Event
	if event.Type == chatType && event.Attributes["author"] == t.username {
		return false
	}
	if event.RoomKind() != schemas.RoomPrivate.String() {
		return true
	}
	asked := membership{event.Attributes["roomid"], match.Owner.User}
	if _, known := members[asked]; !known {
		t.ask(ctx, "cannot tell who is in a private room", func(ctx context.Context) (err error) {
			members[asked], err = t.client.IsMember(ctx, asked.roomID, asked.userID, "")
			return err
		})
	}
	return members[asked]
}

func (c *conversation) add(match subscriptions.Match) {
	id := messageID("match", match.Owner.User, match.Event.Source, match.Event.ID)
	key := digest(id)[:seenBytes]
	for seen := range slices.Chunk(c.Seen, seenBytes) {
		if bytes.Equal(seen, key) {
			return
		}
	}
	c.Seen = append(c.Seen[max(0, len(c.Seen)-(maxSeen-1)*seenBytes):], key...)
	if len(c.Waiting) < maxWaiting {
		c.Waiting = append(c.Waiting, post{id, alertLine(match)})
	} else {
		c.Unlisted++
	}
}

// seal makes posts of the waiting matches: one for each, or a digest if they are more than the user may get.
func (c *conversation) seal(allow func(posts int) bool) {
	switch {
	case allow(len(c.Waiting)):
		c.Posts = append(c.Posts, c.Waiting...)
	case len(c.Waiting) > 1 && allow(1):
		lines := []string{fmt.Sprintf("%d matches:", len(c.Waiting)+c.Unlisted)}
		for _, match := range c.Waiting {
			lines = append(lines, match.Text)
		}
		if c.Unlisted > 0 {
			lines = append(lines, fmt.Sprintf("… and %d more. Narrow your query, or say `pause`.", c.Unlisted))
		}
		c.Posts = append(c.Posts, pack(lines, "digest", c.Waiting[0].ID, c.Waiting[len(c.Waiting)-1].ID)...)
	default:
		return
	}
	c.Waiting, c.Unlisted = nil, 0
}

// deliver sends each user one post in turn, so that nobody's flood holds up the others.
func (t *term) deliver(ctx context.Context) error {
	d := &deliverer{term: t, alerts: newThrottle(t.config.DigestInterval), refusals: map[string]refusal{}}
	for ctx.Err() == nil {
		idle := true
		for _, userID := range t.store.busy() {
			sent, err := d.sendNext(ctx, userID)
			if err != nil {
				return err
			}
			idle = idle && !sent
		}
		if idle {
			select {
			case <-t.posted:
			case <-time.After(min(retryPause, t.config.DigestInterval)):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

type deliverer struct {
	*term
	alerts   *throttle
	refusals map[string]refusal // by user id
}

type refusal struct {
	times   int
	retryAt time.Time
}

func (d *deliverer) sendNext(ctx context.Context, userID string) (sent bool, err error) {
	if len(d.store.get(userID).Posts) == 0 && d.alerts.ready(userID) {
		seal := func(_ string, c *conversation) { c.seal(func(n int) bool { return d.alerts.allow(userID, n) }) }
		if err := d.store.update(ctx, seal, userID); err != nil {
			return false, err
		}
	}
	c, last := d.store.get(userID), d.refusals[userID]
	if len(c.Posts) == 0 || c.RoomID == "" || time.Now().Before(last.retryAt) {
		return false, nil
	}
	sent = d.ask(ctx, "cannot post", func(ctx context.Context) error { return d.client.Send(ctx, c.RoomID, c.Posts[0].ID, c.Posts[0].Text) })
	if ctx.Err() != nil {
		return false, nil
	}
	if !sent && last.times+1 < maxRefusals {
		d.refusals[userID] = refusal{last.times + 1, time.Now().Add(retryPause << (2 * last.times))}
		return false, nil
	}
	if delete(d.refusals, userID); !sent {
		d.log.Warn("dropping a post that the server keeps refusing", "userId", userID)
	}
	return true, d.store.update(ctx, func(_ string, c *conversation) { c.Posts = c.Posts[1:] }, userID)
}
