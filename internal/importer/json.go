package importer

import (
	"bufio"
	"errors"
	"unicode/utf8"

	"hubbub/schemas"
)

// A wrapper may name its room after its list, as one with sorted keys does.
// Messages without a room wait for that, up to this size.
const (
	maxHeldBytes = 64 << 20
	heldOverhead = 256
)

// jsonFile reads the messages of one JSON source.
type jsonFile struct {
	*reader
	from *source
	doc  document // reused for each piece

	inWrapper bool
	room      room // the wrapper's
	held      []heldMessage
	heldBytes int
}

type heldMessage struct {
	line    int
	message schemas.Message
}

func (r *reader) readJSON(input *bufio.Reader, from *source) error {
	file := &jsonFile{reader: r, from: from}
	pieces := &splitter{input: input, line: 1}
	for {
		next, err := pieces.next()
		if err != nil {
			if err := file.release(); err != nil {
				return err
			}
			return ignoreEOF(err)
		}
		if err := file.take(next); err != nil {
			return err
		}
	}
}

func (f *jsonFile) take(p piece) error {
	doc := &f.doc
	*doc = document{}
	switch {
	case errors.Is(p.err, errNotAnObject) && p.line == 1:
		p.err = errors.New("not a JSON object; for plain text, name the file .txt or add --text")
	case p.err == nil && !utf8.Valid(p.json):
		p.err = errNotUTF8
	case p.err == nil:
		p.err = doc.parse(p.json)
	}
	if p.err != nil {
		f.problem(f.from.label, p.line, p.err)
	}
	switch {
	case p.kind == wrapperStart:
		err := f.release()
		f.inWrapper, f.room = true, doc.room()
		return err
	case p.kind == wrapperEnd:
		f.room = f.room.or(doc.room())
		err := f.release()
		f.inWrapper, f.room = false, room{}
		return err
	case p.err != nil:
		return nil
	default:
		return f.takeDocument(doc, p)
	}
}

func (f *jsonFile) takeDocument(doc *document, p piece) error {
	if described, ok := doc.describedRoom(); ok {
		f.rooms.describe(described)
		return nil
	}
	if !doc.isMessage() {
		// An export of one's own data has a profile beside the rooms.
		if f.from.room != "user" || doc.Username == "" {
			f.problem(f.from.label, p.line, errors.New(`not a message: it has no field "msg"`))
		}
		return nil
	}
	if doc.isOldVersion() {
		return nil
	}
	message := doc.message()
	if f.inWrapper && f.room.id == "" && message.RoomID == "" && f.heldBytes < maxHeldBytes {
		f.held, f.heldBytes = append(f.held, heldMessage{p.line, message}), f.heldBytes+len(p.json)+heldOverhead
		return nil
	}
	return f.passInRoom(p.line, message)
}

func (f *jsonFile) release() error {
	held := f.held
	f.held, f.heldBytes = nil, 0
	for _, h := range held {
		if err := f.passInRoom(h.line, h.message); err != nil {
			return err
		}
	}
	return nil
}

func (f *jsonFile) passInRoom(line int, m schemas.Message) error {
	if m.RoomID == "" || m.RoomID == f.room.id {
		roomOf(m).or(f.room).set(&m)
	}
	return f.pass(f.from, line, m)
}
