package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hubbub/internal/rocketchat"
	"hubbub/schemas"
)

// JavaScript writes half a surrogate pair where it cuts a text short.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// document has the fields of all that exports hold: messages, wrappers and rooms.
type document struct {
	ID     id      `json:"_id"`
	RID    id      `json:"rid"`
	Text   *string `json:"msg"`
	Author struct {
		ID       id     `json:"_id"`
		Username string `json:"username"`
	} `json:"u"`
	SentAt      date           `json:"ts"`
	UpdatedAt   date           `json:"_updatedAt"`
	T           string         `json:"t"`
	ThreadID    id             `json:"tmid"`
	Bot         any            `json:"bot"`
	Hidden      bool           `json:"_hidden"`
	Parent      id             `json:"parent"`
	Attachments jsontext.Value `json:"attachments"`
	Blocks      jsontext.Value `json:"blocks"`

	// Room exports have these in place of u and t.
	Username string `json:"username"`
	Type     string `json:"type"`

	RoomID   id     `json:"roomId"`
	RoomName string `json:"roomName"`
	Name     any    `json:"name"`
}

// parse fails with the field and the cause, and never repeats the text.
func (d *document) parse(raw []byte) error {
	err := json.Unmarshal(raw, d, lenient)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d of the object: %w", syntax.ByteOffset+1, syntax.Err)
	}
	if meaning, ok := errors.AsType[*json.SemanticError](err); ok {
		field := strings.ReplaceAll(strings.TrimPrefix(string(meaning.JSONPointer), "/"), "/", ".")
		if meaning.Err != nil {
			return fmt.Errorf("the field %q %w", field, meaning.Err)
		}
		kinds := map[jsontext.Kind]string{'"': "a string", '0': "a number", '{': "an object", '[': "an array"}
		return fmt.Errorf("the field %q cannot be %s", field, cmp.Or(kinds[meaning.JSONKind], "true or false"))
	}
	return err
}

func (d *document) room() room { return room{id: string(cmp.Or(d.RID, d.RoomID)), name: d.RoomName} }

var roomKinds = map[string]schemas.RoomKind{
	"c": schemas.RoomPublic, "p": schemas.RoomPrivate, "d": schemas.RoomDirect,
	// Live chat and calls are between a visitor and an agent.
	"l": schemas.RoomDirect, "v": schemas.RoomDirect,
}

// describedRoom reads a line of channels.json, or a document of the collection rocketchat_room.
func (d *document) describedRoom() (room, bool) {
	kind, known := roomKinds[cmp.Or(d.T, d.Type)]
	if !known || d.Text != nil || d.RID != "" {
		return room{}, false
	}
	name, _ := d.Name.(string)
	return room{id: string(cmp.Or(d.RoomID, d.ID)), name: cmp.Or(d.RoomName, name), kind: kind}, true
}

// systemType heeds "type" only in what looks like a room export, as other tools use the word freely.
func (d *document) systemType() string {
	if d.T == "" && d.ID == "" && d.Username != "" {
		return d.Type
	}
	return d.T
}

func (d *document) isMessage() bool {
	return d.Text != nil || !d.SentAt.IsZero() && (d.systemType() != "" || d.Attachments != nil || d.Blocks != nil)
}

// isOldVersion tells the copy that Message_KeepHistory makes on an edit from the
// message itself, which that setting hides on a delete.
func (d *document) isOldVersion() bool { return d.Hidden && (d.Parent != "" || d.ID == "") }

// message follows the connector's rules, so that both can deliver the same message.
func (d *document) message() schemas.Message {
	m := schemas.Message{
		ID: string(d.ID), UserID: string(d.Author.ID), User: cmp.Or(d.Author.Username, d.Username),
		SentAt: d.SentAt.Time, UpdatedAt: cmp.Or(d.UpdatedAt, d.SentAt).Time,
		ThreadID: string(d.ThreadID), Type: d.systemType(), Bot: d.Bot != nil && d.Bot != false,
	}
	d.room().set(&m)
	m.Deleted = m.Type == "rm" || d.Hidden
	if m.Deleted || m.Type == "e2e" {
		return m
	}
	if d.Text != nil {
		m.Text = *d.Text
	}
	if m.Text == "" && m.Type == "" {
		m.Text = rocketchat.Caption(d.Attachments)
	}
	return m
}
