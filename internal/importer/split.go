package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// MongoDB, and so Rocket.Chat, holds no larger document.
	maxObjectBytes = 16 << 20
	maxListDepth   = 16
)

var (
	errNotAnObject = errors.New("not a JSON object")
	errCutShort    = errors.New("the JSON object is cut short")
	errTooLarge    = errors.New("the JSON object is larger than 16 MiB; the limit for a message is 1 MiB")
	errTooDeep     = errors.New("the arrays are nested too deeply")
)

type pieceKind int

const (
	// An object that stands alone or in a list.
	wholeObject pieceKind = iota
	// The members of a wrapper, {"messages":[…]}, before and after its list, each as an object.
	wrapperStart
	wrapperEnd
	// Anything else; the piece's err says what.
	badPiece
)

// A piece's json is valid until the next one is read.
type piece struct {
	kind pieceKind
	line int
	json []byte
	err  error
}

// splitter cuts a stream of any size into JSON objects, whether they come in
// lines, indented, in arrays or in wrappers. A JSON decoder stops at the first
// syntax error and buffers a value of any size; this goes on at the next object,
// and leaves it to the decoder to judge each.
type splitter struct {
	input  *bufio.Reader
	line   int
	lists  []openList
	buffer []byte
}

type openList struct {
	line    int
	wrapped bool
}

// next gives io.EOF after the last piece.
func (s *splitter) next() (piece, error) {
	for {
		c, err := s.input.ReadByte()
		if errors.Is(err, io.EOF) && len(s.lists) > 0 {
			opened := s.lists[0].line
			s.lists = nil
			return bad(opened, errors.New("the array that starts here never ends; the file may be cut short")), nil
		}
		if err != nil {
			return piece{}, err
		}
		switch {
		case c == '\n':
			s.line++
		case isSpace(c) || c == ',':
		case c == '{':
			return s.object(wholeObject, "{")
		case c == '[' && len(s.lists) == maxListDepth:
			return piece{}, fmt.Errorf("line %d: %w", s.line, errTooDeep)
		case c == '[':
			s.lists = append(s.lists, openList{line: s.line})
		case c == ']' && len(s.lists) > 0:
			closed := s.lists[len(s.lists)-1]
			if s.lists = s.lists[:len(s.lists)-1]; closed.wrapped {
				return s.object(wrapperEnd, `{"messages":null`)
			}
		default:
			return bad(s.line, errNotAnObject), s.skipStray(c)
		}
	}
}

// skipStray goes to the end of the line or, in a list, of the item.
func (s *splitter) skipStray(c byte) error {
	var text stringState
	for text.step(c); ; text.step(c) {
		var err error
		if c, err = s.input.ReadByte(); err != nil {
			return ignoreEOF(err)
		}
		if c == '\n' || c == '\r' || len(s.lists) > 0 && !text.inside && (c == ',' || c == ']') {
			return s.input.UnreadByte()
		}
	}
}

// object reads to the end of an object of which start has been read.
func (s *splitter) object(kind pieceKind, start string) (piece, error) {
	s.buffer = append(s.buffer[:0], start...)
	line, depth, indented := s.line, 1, false
	var text stringState
	for depth > 0 {
		text = s.copyPlain(text)
		c, err := s.input.ReadByte()
		if err != nil {
			return bad(line, errCutShort), ignoreEOF(err)
		}
		if c == '\n' {
			if s.line++; s.line == line+1 {
				indented = len(bytes.TrimSpace(s.buffer)) == 1
			}
			if s.startsAnother(indented, text.inside) {
				return bad(line, errCutShort), nil
			}
			text = stringState{}
		}
		if !text.step(c) {
			switch c {
			case '[':
				if depth == 1 && kind == wholeObject && len(s.lists) < maxListDepth && endsInMessagesKey(s.buffer) {
					s.lists = append(s.lists, openList{line: s.line, wrapped: true})
					return piece{kind: wrapperStart, line: line, json: append(s.buffer, "null}"...)}, nil
				}
				depth++
			case '{':
				depth++
			case '}', ']':
				depth--
			}
		}
		s.keep(c)
	}
	if len(s.buffer) > maxObjectBytes {
		return bad(line, errTooLarge), nil
	}
	return piece{kind: kind, line: line, json: s.buffer}, nil
}

// copyPlain takes in one go the buffered bytes up to the next bracket or line break.
func (s *splitter) copyPlain(text stringState) stringState {
	buffered, _ := s.input.Peek(s.input.Buffered())
	size := 0
	for ; size < len(buffered); size++ {
		c := buffered[size]
		if !structural[c] && !text.escaped {
			continue
		}
		if c == '\n' || !text.inside && c != '"' {
			break
		}
		text.step(c)
	}
	s.keep(buffered[:size]...)
	_, _ = s.input.Discard(size)
	return text
}

var structural = [256]bool{'"': true, '\\': true, '\n': true, '{': true, '}': true, '[': true, ']': true}

func (s *splitter) keep(data ...byte) {
	if len(s.buffer) <= maxObjectBytes {
		s.buffer = append(s.buffer, data...)
	}
}

// startsAnother tells, at a line break in an unfinished object, whether the next
// line belongs to another. Only an indented object has inner ones on lines of their own.
func (s *splitter) startsAnother(indented, inString bool) bool {
	if inString && !indented {
		return true
	}
	if next, _ := s.input.Peek(1); len(next) == 0 || next[0] != '{' {
		return false
	}
	before := trimEnd(s.buffer)
	return !indented || !bytes.ContainsAny(before[len(before)-1:], "[,:")
}

func endsInMessagesKey(json []byte) bool {
	key, isKey := bytes.CutSuffix(trimEnd(json), []byte(":"))
	return isKey && bytes.HasSuffix(trimEnd(key), []byte(`"messages"`))
}

// trimEnd looks at a bounded tail, so that no input makes the splitter quadratic.
func trimEnd(json []byte) []byte {
	for limit := max(1, len(json)-256); len(json) > limit && isSpace(json[len(json)-1]); {
		json = json[:len(json)-1]
	}
	return json
}

// stringState follows the quotes and escapes of JSON strings.
type stringState struct{ inside, escaped bool }

// step tells whether c is part of a string.
func (s *stringState) step(c byte) bool {
	switch {
	case s.escaped:
		s.escaped = false
	case c == '"':
		s.inside = !s.inside
	case c == '\\':
		s.escaped = s.inside
	}
	return s.inside
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func bad(line int, err error) piece { return piece{kind: badPiece, line: line, err: err} }

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
