package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"hubbub/schemas"
)

const (
	// The rooms that messages are in are remembered only to be listed.
	maxSeenRooms   = 10_000
	maxListedRooms = 20
	// The shortest real user id is rocket.cat.
	minUserIDBytes = 10
)

type room struct {
	id, name string
	kind     schemas.RoomKind
}

func roomOf(m schemas.Message) room { return room{m.RoomID, m.RoomName, m.RoomKind} }

func (r room) set(m *schemas.Message) { m.RoomID, m.RoomName, m.RoomKind = r.id, r.name, r.kind }

// or fills in what r lacks.
func (r room) or(other room) room {
	return room{cmp.Or(r.id, other.id), cmp.Or(r.name, other.name), cmp.Or(r.kind, other.kind)}
}

// rooms decides whose messages go in.
type rooms struct {
	byID, byName map[string]room
	wanted       []string
	found        []bool
	// seen says of each room's label whether it was read without its kind being known.
	seen map[string]bool
}

func newRooms(wanted []string) *rooms {
	return &rooms{
		byID: map[string]room{}, byName: map[string]room{}, seen: map[string]bool{},
		wanted: wanted, found: make([]bool, len(wanted)),
	}
}

func (rs *rooms) describe(r room) {
	if r.id != "" {
		rs.byID[r.id] = r
	}
	if r.name != "" {
		rs.byName[r.name] = r
	}
}

// admit completes a message's room, and counts the message in the report if it is left out.
func (rs *rooms) admit(m *schemas.Message, report *Report) (leftOut bool) {
	r := roomOf(*m)
	described := rs.byID[r.id]
	if r.id == "" {
		described = rs.byName[r.name]
	}
	r = r.or(described)
	r.id, r.kind = cmp.Or(r.id, r.name), cmp.Or(described.kind, r.kind)
	if r.kind == schemas.RoomUnknown && joinsUserIDs(r.id, m.UserID) {
		r.kind = schemas.RoomDirect
	}
	r.set(m)

	named := rs.isNamed(r)
	switch {
	case r.kind == schemas.RoomDirect:
		report.Direct++
		return true
	case len(rs.wanted) > 0 && !named:
		report.OtherRooms++
		leftOut = true
	case r.kind == schemas.RoomPrivate && !named:
		report.Private++
		leftOut = true
	}
	if len(rs.seen) < maxSeenRooms {
		rs.seen[cmp.Or(r.name, r.id, "(none)")] = r.kind == schemas.RoomUnknown && len(rs.wanted) == 0
	}
	return leftOut
}

// joinsUserIDs recognises the id that Rocket.Chat gives a conversation between two users.
func joinsUserIDs(roomID, authorID string) bool {
	return len(authorID) >= minUserIDBytes && len(roomID) >= len(authorID)+minUserIDBytes &&
		(strings.HasPrefix(roomID, authorID) || strings.HasSuffix(roomID, authorID))
}

func (rs *rooms) isNamed(r room) (named bool) {
	for i, wanted := range rs.wanted {
		wanted = strings.TrimPrefix(strings.TrimSpace(wanted), "#")
		if wanted != "" && (strings.EqualFold(wanted, r.id) || strings.EqualFold(wanted, r.name)) {
			rs.found[i], named = true, true
		}
	}
	return named
}

func (rs *rooms) seenLabels() []string { return slices.Sorted(maps.Keys(rs.seen)) }

func (rs *rooms) unknownKind() (labels []string) {
	for _, label := range rs.seenLabels() {
		if rs.seen[label] {
			labels = append(labels, label)
		}
	}
	return labels
}

func (rs *rooms) notFound() (missing []string) {
	for i, wanted := range rs.wanted {
		if !rs.found[i] {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// List joins the names of rooms for a person to read, and cuts a long list short.
func List(rooms []string) string {
	var shown []string
	for _, name := range rooms[:min(len(rooms), maxListedRooms)] {
		shown = append(shown, strings.Map(printable, fmt.Sprintf("%.80s", name)))
	}
	if more := len(rooms) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return cmp.Or(strings.Join(shown, ", "), "none")
}

// printable keeps a name from a file from steering the terminal.
func printable(r rune) rune {
	if unicode.IsControl(r) {
		return unicode.ReplacementChar
	}
	return r
}
