package importer_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/importer"
	"hubbub/schemas"
)

func ownData(t *testing.T) string {
	say := func(text string) string {
		return `{"msg":"` + text + `","username":"tester","ts":"2024-01-31T09:30:00.123Z"}`
	}
	return zipped(t, "board.json", say("private"), "D1.json", say("direct"), "dev.json", say("public"),
		"user.json", `{"username":"tester","name":"Tester","roles":["user"]}`,
		"channels.json", `{"roomId":"P1","roomName":"board","type":"p"}
			{"roomId":"D1","roomName":"D1","type":"d"}
			{"roomId":"C1","roomName":"dev","type":"c"}`)
}

func TestOnlyPublicRoomsAreReadUnasked(t *testing.T) {
	r := readFile(t, "me.zip", ownData(t))
	require.Equal(t, []string{"public"}, texts(r.clean(t)))
	require.Equal(t, "C1", r.messages[0].RoomID)
	require.Equal(t, schemas.RoomPublic, r.messages[0].RoomKind)
	require.Equal(t, importer.Report{Messages: 1, Direct: 1, Private: 1, LastWithoutID: sent}, r.Report)
}

func TestANamedPrivateRoomIsReadButNeverADirectOne(t *testing.T) {
	r := readFile(t, "me.zip", ownData(t), " #Board", "D1", "typo")
	require.Equal(t, []string{"private"}, texts(r.clean(t)))
	require.Equal(t, schemas.RoomPrivate, r.messages[0].RoomKind)
	require.Equal(t, importer.Report{Messages: 1, Direct: 1, OtherRooms: 1, NotFound: []string{"typo"}, LastWithoutID: sent}, r.Report)
}

const dump = `{"_id":"m1","rid":"C1","msg":"public"}
{"_id":"m2","rid":"P1","msg":"private"}
{"_id":"m3","rid":"7cyDeGEgezrxMmMATipemhXiby8WGu4ihC","msg":"direct","u":{"_id":"ipemhXiby8WGu4ihC"}}`

func TestRoomsOfUnknownKindAreReportedUnlessChosen(t *testing.T) {
	r := readFile(t, "dump.json", dump)
	require.Equal(t, []string{"public", "private"}, texts(r.clean(t)))
	require.Equal(t, []string{"C1", "P1"}, r.UnknownKind)

	r = readFile(t, "dump.json", dump, "C1")
	require.Equal(t, []string{"public"}, texts(r.clean(t)))
	require.Empty(t, r.UnknownKind)

	require.EqualError(t, readFile(t, "dump.json", dump, "dev").err, "no message is in the rooms dev; the input has: C1, P1")
}

func TestADumpOfTheRoomsGivesNamesAndKinds(t *testing.T) {
	rooms := `{"_id":"C1","t":"c","name":"dev","msgs":1,"u":{"_id":"u1"},"ts":{"$date":0},"lastMessage":{"msg":"public"}}
		{"_id":"P1","t":"p","name":"board"}`
	r := read(t, importer.Options{Files: []string{write(t, "dump.json", dump), write(t, "rocketchat_room.json", rooms)}})
	require.Equal(t, []string{"public"}, texts(r.clean(t)))
	require.Equal(t, "dev", r.messages[0].RoomName)
	require.Empty(t, r.UnknownKind)
}
