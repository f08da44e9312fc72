package schemas_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

var fullMessage = schemas.Message{
	ID: "RRqDgKNi3c5yes64v", RoomID: "GENERAL", RoomName: "general", RoomKind: schemas.RoomPrivate,
	UserID: "ipemhXiby8WGu4ihC", User: "oncall", Text: "grüezi: the consumer lag is back to zero 🎉",
	SentAt: time.UnixMilli(1790000000000).UTC(), UpdatedAt: time.UnixMilli(1790000000020).UTC(),
	ThreadID: "zPaXhmH9apZXyDyYd", Type: "uj", Link: "https://chat.example/?msg=1",
	Deleted: true, Bot: true, Origin: schemas.OriginHistory,
}

func newCodec(t testing.TB) (*schemas.Registry, *schemas.Encoder) {
	registry := schemas.NewRegistry(testkit.RegistryURL(t))
	encoder, err := registry.Encoder(t.Context(), "hubbub.messages")
	require.NoError(t, err)
	return registry, encoder
}

func TestMessagesSurviveTheRoundTrip(t *testing.T) {
	registry, encoder := newCodec(t)
	for _, message := range []schemas.Message{
		fullMessage,
		{},
		{ID: "m1", Deleted: true},
		{SentAt: time.Unix(0, 0).UTC(), UpdatedAt: time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)},
		{ID: strings.Repeat("i", schemas.MaxIDBytes), Text: strings.Repeat("x", schemas.MaxMessageBytes)},
	} {
		value, err := encoder.Encode(message)
		require.NoError(t, err)
		decoded, err := registry.Decode(t.Context(), value)
		require.NoError(t, err)
		require.Equal(t, message, decoded)
	}
}

func TestTheBytesOfVersion1StayAsTheyAre(t *testing.T) {
	_, encoder := newCodec(t)
	value, err := encoder.Encode(schemas.Message{
		ID: "m", RoomKind: schemas.RoomPublic, Text: "hi", SentAt: time.UnixMilli(1), Bot: true, Origin: schemas.OriginImport,
	})
	require.NoError(t, err)
	require.Equal(t, "\x00\x00\x00\x00\x01"+"\x02m\x00\x00\x02\x00\x00\x04hi\x02\x02\x00\x00\x00\x00\x00\x01\x06", string(value))
}

func TestEncodeRefusesWhatIsOverALimit(t *testing.T) {
	_, encoder := newCodec(t)
	for cause, message := range map[string]schemas.Message{
		`message "m1" has 1048577 bytes; the limit is 1 MiB`: {ID: "m1", Text: strings.Repeat("x", schemas.MaxMessageBytes+1)},
		"message id has 257 bytes":                           {ID: strings.Repeat("i", 257)},
		"room id has 257 bytes":                              {RoomID: strings.Repeat("i", 257)},
		"is not UTF-8":                                       {ID: "\xff"},
		"user name":                                          {User: strings.Repeat("u", 9000)},
		"outside the years":                                  {SentAt: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		"invalid room kind":                                  {RoomKind: 9},
	} {
		_, err := encoder.Encode(message)
		require.ErrorIs(t, err, schemas.ErrBadRecord)
		require.ErrorContains(t, err, cause)
	}
}

func TestEveryTruncationIsABadRecord(t *testing.T) {
	registry, encoder := newCodec(t)
	value, err := encoder.Encode(fullMessage)
	require.NoError(t, err)
	for size := range value {
		_, err := registry.Decode(t.Context(), value[:size])
		require.ErrorIs(t, err, schemas.ErrBadRecord, "%d bytes", size)
	}
	_, err = registry.Decode(t.Context(), append(value, 0))
	require.ErrorIs(t, err, schemas.ErrBadRecord)
}
