package importer

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferBytes = 64 << 10
	stdinLabel  = "standard input"
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zipMagics = [][]byte{[]byte("PK\x03\x04"), []byte("PK\x05\x06")}

	jsonExtensions = []string{".json", ".jsonl", ".ndjson"}

	errHTML = errors.New("this is an HTML export; export it as JSON")
)

// CheckFiles fails if a file is missing, and else gives the files' size, or -1 if one is a stream.
func CheckFiles(files []string) (size int64, err error) {
	streams := false
	for _, name := range files {
		if name == "-" {
			streams = true
			continue
		}
		info, err := os.Stat(name)
		if err != nil {
			return 0, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
		}
		if info.IsDir() {
			return 0, fmt.Errorf("%s is a folder; name the files in it, as in %s", name, filepath.Join(name, "*.json"))
		}
		size, streams = size+info.Size(), streams || !info.Mode().IsRegular()
	}
	if streams {
		return -1, nil
	}
	return size, nil
}

func (r *reader) readFiles() (err error) {
	if r.total, err = CheckFiles(r.Files); err != nil {
		return err
	}
	for _, name := range slices.SortedStableFunc(slices.Values(r.Files), roomListsFirst) {
		label := name
		if name == "-" {
			label = stdinLabel
		}
		if fatal, ok := errors.AsType[fatalError](r.settle(label, r.readFile(name, label))); ok {
			return fatal.error
		}
	}
	return nil
}

// settle reports the error that has ended a file, unless it must end the import too.
func (r *reader) settle(label string, err error) error {
	if _, fatal := errors.AsType[fatalError](err); fatal || err == nil {
		return err
	}
	if r.ctx.Err() != nil {
		return fatalError{r.ctx.Err()}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the compressed data is cut short")
	}
	r.problem(label, 0, err)
	return nil
}

// roomListsFirst makes sure that a room's kind is known before its messages are read.
func roomListsFirst(a, b string) int {
	rank := func(name string) int {
		if stem, _ := splitName(name); stem == "channels" || stem == "rooms" || stem == "rocketchat_room" {
			return 0
		}
		return 1
	}
	return cmp.Compare(rank(a), rank(b))
}

// splitName gives "dev" and ".json" for "export/dev.JSON.gz".
func splitName(name string) (stem, extension string) {
	stem = path.Base(strings.ReplaceAll(name, `\`, "/"))
	if strings.EqualFold(path.Ext(stem), ".gz") {
		stem = stem[:len(stem)-len(".gz")]
	}
	extension = path.Ext(stem)
	return strings.TrimSuffix(stem, extension), strings.ToLower(extension)
}

func (r *reader) readFile(name, label string) error {
	input := r.Stdin
	if name == "-" {
		name = "stdin"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return errors.Unwrap(err)
		}
		defer file.Close()
		input = file
	}
	start := r.done
	buffered := bufio.NewReaderSize(progress{input, r}, bufferBytes)
	if head, _ := buffered.Peek(4); !slices.ContainsFunc(zipMagics, func(magic []byte) bool { return bytes.Equal(head, magic) }) {
		return r.readStream(buffered, name, label, &madeIDs{})
	}
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return r.readZip(file, info.Size(), start, label)
		}
	}
	// A zip file's directory is at its end.
	spool, err := os.CreateTemp("", "hubbub-import-*.zip")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	size, err := io.Copy(spool, buffered)
	if err != nil {
		return err
	}
	return r.readZip(spool, size, start, label)
}

func (r *reader) readZip(file io.ReaderAt, size, start int64, label string) error {
	defer r.advanceTo(start + size)
	r.done = start
	archive, err := zip.NewReader(progressAt{file, r}, size)
	if err != nil {
		return fmt.Errorf("the zip file is damaged or cut short: %w", err)
	}
	entries, err := r.exportsIn(archive)
	if err != nil {
		return err
	}
	// Entries are different rooms, so equal messages in two of them are two messages.
	ids := &madeIDs{}
	for _, entry := range entries {
		entryLabel := label + "/" + strings.Map(printable, entry.Name)
		content, err := entry.Open()
		if err == nil {
			err = r.readStream(bufio.NewReaderSize(content, bufferBytes), entry.Name, entryLabel, ids)
			_ = content.Close()
		}
		if err := r.settle(entryLabel, err); err != nil {
			return err
		}
	}
	return nil
}

// exportsIn leaves out uploads, which may be any kind of file, and what macOS adds.
func (r *reader) exportsIn(archive *zip.Reader) ([]*zip.File, error) {
	var entries []*zip.File
	none := errors.New("the zip file holds no .json, .jsonl, .ndjson or .txt file")
	for _, entry := range archive.File {
		parts := strings.Split(strings.ReplaceAll(entry.Name, `\`, "/"), "/")
		_, extension := splitName(entry.Name)
		switch {
		case entry.FileInfo().IsDir(), slices.Contains(parts, "assets"), strings.HasPrefix(parts[len(parts)-1], "._"):
		case r.Text, extension == ".txt", slices.Contains(jsonExtensions, extension):
			entries = append(entries, entry)
		case extension == ".html":
			none = errHTML
		}
	}
	if len(entries) == 0 {
		return nil, none
	}
	slices.SortStableFunc(entries, func(a, b *zip.File) int { return roomListsFirst(a.Name, b.Name) })
	return entries, nil
}

func (r *reader) readStream(input *bufio.Reader, name, label string, ids *madeIDs) error {
	var content io.Reader = input
	if head, _ := input.Peek(len(gzipMagic)); bytes.Equal(head, gzipMagic) {
		var err error
		if content, err = gzip.NewReader(input); err != nil {
			return err
		}
	}
	text := bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), bufferBytes)
	if head, _ := text.Peek(16); bytes.IndexByte(head, 0) >= 0 {
		return errors.New("this is not UTF-8 text, nor a gzip or zip file of such text")
	}
	stem, extension := splitName(name)
	from := &source{label: label, room: stem, ids: ids}
	ids.startFile()
	switch {
	case r.Text || extension == ".txt":
		return r.readText(text, from)
	case extension == ".html":
		return errHTML
	default:
		return r.readJSON(text, from)
	}
}
