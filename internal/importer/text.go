package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"hubbub/schemas"
)

var (
	errNotUTF8     = errors.New("the text is not UTF-8; save the file as UTF-8")
	errLineTooLong = errors.New("the line is longer than the limit of 1 MiB for a message")
)

// readText takes each line that is not blank as a message.
func (r *reader) readText(input *bufio.Reader, from *source) error {
	var text []byte
	for line := 1; ; line++ {
		var err error
		if text, err = readLine(input, text[:0], schemas.MaxMessageBytes+1); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		switch trimmed := bytes.TrimSpace(text); {
		case len(text) > schemas.MaxMessageBytes:
			r.problem(from.label, line, errLineTooLong)
		case !utf8.Valid(text):
			r.problem(from.label, line, errNotUTF8)
		case len(trimmed) > 0:
			// A text file is no export: whoever names it means it to be counted.
			if err := r.pass(from, line, schemas.Message{Text: string(trimmed), RoomKind: schemas.RoomPublic}); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

// readLine reads up to an LF, CRLF or CR, and keeps no more than limit bytes.
func readLine(input *bufio.Reader, line []byte, limit int) ([]byte, error) {
	for {
		c, err := input.ReadByte()
		if err != nil || c == '\n' {
			return line, err
		}
		if c == '\r' {
			next, err := input.ReadByte()
			if err == nil && next != '\n' {
				err = input.UnreadByte()
			}
			return line, err
		}
		if len(line) < limit {
			line = append(line, c)
		}
	}
}
