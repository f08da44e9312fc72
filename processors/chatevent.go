package processors

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
)

// chatEvent gives a new message as a CloudEvent in binary mode. It is built by hand
// because the SDK's event costs more than all else that is done for a message.
func chatEvent(topic string, message schemas.Message, v version) *kgo.Record {
	record := &kgo.Record{Topic: topic, Key: []byte(v.roomID), Value: []byte(v.text), Headers: make([]kgo.RecordHeader, 0, 11)}
	attribute := func(name, value string) {
		if value != "" {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
		}
	}
	attribute("ce_specversion", "1.0")
	attribute("ce_id", message.ID)
	attribute("ce_source", "hubbub/chat")
	attribute("ce_type", "hubbub.chat.message")
	if v.sentAt >= 0 && v.sentAt < endOfTime {
		attribute("ce_time", time.UnixMilli(v.sentAt).UTC().Format(time.RFC3339Nano))
	}
	attribute("ce_room", cmp.Or(message.RoomName, v.roomID))
	attribute("ce_roomid", v.roomID)
	attribute("ce_roomkind", v.roomKind.String())
	attribute("ce_author", message.User)
	attribute("ce_link", message.Link)
	attribute("content-type", "text/plain")
	return record
}
