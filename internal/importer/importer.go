// Package importer reads Rocket.Chat exports and plain text, and sends their messages to Kafka.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"hubbub/schemas"
)

// ErrBadLines says that some input was left out. All the rest has gone in.
var ErrBadLines = errors.New("some input could not be read")

// Options say what to read.
type Options struct {
	// Files are paths, or "-" for Stdin.
	Files []string
	Stdin io.Reader
	// Rooms limits the import to these names or ids. A private room is read only if it is named.
	Rooms []string
	// Text reads every file as one message a line, whatever its name.
	Text bool
	// OnProblem hears of each line or file that is left out.
	OnProblem func(Problem)
	// OnProgress hears of the bytes read so far. CheckFiles gives their total.
	OnProgress func(done int64)
}

// A Problem is input that was left out. Its Line is 0 if it concerns a whole file.
type Problem struct {
	File  string
	Line  int
	Cause error
}

func (p Problem) String() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %v", p.File, p.Cause)
	}
	return fmt.Sprintf("%s:%d: %v", p.File, p.Line, p.Cause)
}

// Report sums up an import.
type Report struct {
	// Messages were passed on. Of them, NotText are system, encrypted or deleted ones.
	Messages, NotText int
	// Direct, Private and OtherRooms count the messages that were left out on purpose.
	Direct, Private, OtherRooms int
	Problems                    int
	// UnknownKind lists the rooms that were read although they may be private.
	UnknownKind []string
	// NotFound lists those of Options.Rooms that no message was in.
	NotFound []string
	// LastWithoutID is the time of the newest message that had no id.
	LastWithoutID time.Time
}

// Read passes each message to emit, in the files' order. If emit fails with
// schemas.ErrBadRecord, that is the line's problem; any other error ends the import.
func Read(ctx context.Context, options Options, emit func(schemas.Message) error) (Report, error) {
	r := &reader{ctx: ctx, Options: options, emit: emit, rooms: newRooms(options.Rooms)}
	if err := r.readFiles(); err != nil {
		return r.report, err
	}
	r.report.UnknownKind, r.report.NotFound = r.rooms.unknownKind(), r.rooms.notFound()
	if r.report.Problems > 0 {
		return r.report, fmt.Errorf("%w (problems: %d, messages imported: %d)", ErrBadLines, r.report.Problems, r.report.Messages)
	}
	if len(r.Rooms) > 0 && len(r.report.NotFound) == len(r.Rooms) {
		return r.report, fmt.Errorf("no message is in the rooms %s; the input has: %s", List(r.Rooms), List(r.rooms.seenLabels()))
	}
	return r.report, nil
}

type reader struct {
	Options
	ctx    context.Context
	emit   func(schemas.Message) error
	rooms  *rooms
	report Report
	// done and total are in bytes as stored, before decompression.
	done, total int64
}

// source is one file, or one entry of an archive.
type source struct {
	label string
	// room is the name without folders and extensions, as exports name a file after its room.
	room string
	ids  *madeIDs
}

// fatalError ends the import, where any other error ends only its file.
type fatalError struct{ error }

func (r *reader) problem(file string, line int, cause error) {
	r.report.Problems++
	if r.OnProblem != nil {
		r.OnProblem(Problem{file, line, cause})
	}
}

// pass completes a message and hands it on, if its room may be read.
func (r *reader) pass(from *source, line int, m schemas.Message) error {
	if err := r.ctx.Err(); err != nil {
		return fatalError{err}
	}
	madeID := m.ID == ""
	if madeID {
		m.ID = from.ids.next(from.room, m)
		if m.RoomID == "" && m.RoomName == "" {
			m.RoomName = from.room
		}
	}
	m.Origin = schemas.OriginImport
	if leftOut := r.rooms.admit(&m, &r.report); leftOut {
		return nil
	}
	switch err := r.emit(m); {
	case errors.Is(err, schemas.ErrBadRecord):
		r.problem(from.label, line, err)
		return nil
	case err != nil:
		return fatalError{err}
	}
	r.report.Messages++
	if m.Type != "" || m.Deleted {
		r.report.NotText++
	}
	if madeID && m.SentAt.After(r.report.LastWithoutID) {
		r.report.LastWithoutID = m.SentAt
	}
	return nil
}
