package rocketchat

import (
	"context"
	"io"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Sync yields every message of a room that was posted, changed or deleted after
// since, by the server's clock, in no useful order. yield must not call Sync.
//
// The server's paged form of this call loses messages that share a millisecond,
// and version 6 lacks it. So this asks for everything, and reads it as a stream.
func (c *Client) Sync(ctx context.Context, roomID string, since time.Time, yield func(Message) error) error {
	if since.Before(time.UnixMilli(0)) {
		since = time.UnixMilli(0)
	}
	return c.call(ctx, request{
		route: "chat.syncMessages",
		query: url.Values{"roomId": {roomID}, "lastUpdate": {isoDate(since)}},
		read:  func(body io.Reader) error { return c.readSync(body, roomID, yield) },
	})
}

func (c *Client) readSync(body io.Reader, roomID string, yield func(Message) error) error {
	limited := &io.LimitedReader{R: body}
	decoder := jsontext.NewDecoder(limited, lenient)
	complete := false
	for {
		limited.N = maxAnswerBytes // for each value, not for the whole
		token, err := decoder.ReadToken()
		if err != nil {
			return errUnreadableAnswer
		}
		if decoder.StackDepth() == 0 {
			if !complete {
				return errUnreadableAnswer
			}
			return nil
		}
		if token.Kind() != '[' {
			continue
		}
		parse := c.parseMessage
		switch decoder.StackPointer() {
		case "/result/updated":
			complete = true
		case "/result/deleted":
			parse = func(raw jsontext.Value) (Message, bool) { return c.parseDeletion(raw, roomID) }
		default:
			continue
		}
		for decoder.PeekKind() != ']' {
			limited.N = maxAnswerBytes
			raw, err := decoder.ReadValue()
			if err != nil {
				return errUnreadableAnswer
			}
			if message, ok := parse(raw); ok {
				if err := yield(message); err != nil {
					return err
				}
			}
		}
	}
}

func (c *Client) parseDeletion(raw jsontext.Value, roomID string) (Message, bool) {
	var wire struct {
		ID        string `json:"_id"`
		DeletedAt date   `json:"_deletedAt"`
	}
	if json.Unmarshal(raw, &wire, lenient) != nil || wire.ID == "" {
		c.options.OnUnreadable()
		return Message{}, false
	}
	return Message{ID: wire.ID, RoomID: roomID, UpdatedAt: wire.DeletedAt.Time, Deleted: true}, true
}
