package processors

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"hubbub/schemas"
	"hubbub/stream"
)

// version is what the table keeps of a message: enough to count it under any
// rules. Its text is empty if it was deleted or can never be counted.
type version struct {
	updatedAt, sentAt int64 // Unix milliseconds
	roomID            string
	roomKind          schemas.RoomKind
	bot, deleted      bool
	text              string
}

// A stored version is a byte for the format, a byte of flags, the two times as
// varints, the room id after its length, and the text.
const versionFormat = 1

const (
	flagDeleted = 1 << iota
	flagBot
	kindShift = iota
)

// storedKinds fixes the number under which each kind of room is stored.
var storedKinds = [...]schemas.RoomKind{schemas.RoomUnknown, schemas.RoomPublic, schemas.RoomPrivate, schemas.RoomDirect}

var versions = stream.Table[version]{Codec: stream.Codec[version]{Encode: encodeVersion, Decode: decodeVersion}}

func encodeVersion(v version) ([]byte, error) {
	flags := byte(max(0, slices.Index(storedKinds[:], v.roomKind))) << kindShift
	if v.deleted {
		flags |= flagDeleted
	}
	if v.bot {
		flags |= flagBot
	}
	data := append(make([]byte, 0, 20+len(v.roomID)+len(v.text)), versionFormat, flags)
	data = binary.AppendVarint(data, v.updatedAt)
	data = binary.AppendVarint(data, v.sentAt)
	data = binary.AppendVarint(data, int64(len(v.roomID)))
	return append(append(data, v.roomID...), v.text...), nil
}

var errVersionFormat = errors.New("the table of messages holds a record that this release cannot read")

func decodeVersion(data []byte) (version, error) {
	if len(data) < 2 || data[0] != versionFormat {
		return version{}, errVersionFormat
	}
	flags, rest := data[1], data[2:]
	v := version{deleted: flags&flagDeleted != 0, bot: flags&flagBot != 0, roomKind: storedKinds[flags>>kindShift&3]}
	var roomLength int64
	for _, field := range []*int64{&v.updatedAt, &v.sentAt, &roomLength} {
		var size int
		if *field, size = binary.Varint(rest); size <= 0 {
			return version{}, errVersionFormat
		}
		rest = rest[size:]
	}
	if roomLength < 0 || roomLength > int64(len(rest)) {
		return version{}, errVersionFormat
	}
	v.roomID, v.text = string(rest[:roomLength]), string(rest[roomLength:])
	return v, nil
}

// after gives what is known of a message once m has arrived, and whether m was
// anything but stale. receivedAt dates a message that has no time of its own.
func (v version) after(m schemas.Message, known bool, receivedAt time.Time) (version, bool) {
	if v.deleted {
		return v, false
	}
	if m.Deleted {
		return version{deleted: true}, true
	}
	next := version{roomID: cmp.Or(m.RoomID, v.roomID), roomKind: m.RoomKind, bot: m.Bot, sentAt: v.sentAt}
	if !m.SentAt.IsZero() {
		next.sentAt, next.updatedAt = m.SentAt.UnixMilli(), m.SentAt.UnixMilli()
	} else if !known {
		next.sentAt = receivedAt.UnixMilli()
	}
	if !m.UpdatedAt.IsZero() {
		next.updatedAt = m.UpdatedAt.UnixMilli()
	}
	if known && next.updatedAt < v.updatedAt {
		return v, false
	}
	// An export that does not say what kind a room is must not make it public.
	if known && m.RoomKind == schemas.RoomUnknown {
		next.roomKind = v.roomKind
	}
	if m.Type == "" && next.roomKind != schemas.RoomDirect {
		next.text = m.Text
	}
	return next, true
}
