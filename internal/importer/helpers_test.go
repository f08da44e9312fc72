package importer_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/importer"
	"hubbub/schemas"
)

type result struct {
	importer.Report
	messages []schemas.Message
	problems []string
	err      error
}

func read(t testing.TB, options importer.Options) result {
	var r result
	options.OnProblem = func(p importer.Problem) {
		p.File = filepath.Base(p.File)
		r.problems = append(r.problems, p.String())
	}
	r.Report, r.err = importer.Read(t.Context(), options, func(m schemas.Message) error {
		r.messages = append(r.messages, m)
		return nil
	})
	return r
}

func readFile(t testing.TB, name, content string, rooms ...string) result {
	return read(t, importer.Options{Files: []string{write(t, name, content)}, Rooms: rooms})
}

// clean gives the messages of an import that must have had no problem.
func (r result) clean(t testing.TB) []schemas.Message {
	t.Helper()
	require.Empty(t, r.problems)
	require.NoError(t, r.err)
	return r.messages
}

func texts(messages []schemas.Message) (list []string) {
	for _, m := range messages {
		list = append(list, m.Text)
	}
	return list
}

func ids(messages []schemas.Message) (list []string) {
	for _, m := range messages {
		list = append(list, m.ID)
	}
	return list
}

func write(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func gzipped(t testing.TB, content string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, err := writer.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return buffer.String()
}

// zipped takes each entry's name and then its content.
func zipped(t testing.TB, entries ...string) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for i := 0; i < len(entries); i += 2 {
		entry, err := archive.Create(entries[i])
		require.NoError(t, err)
		_, err = entry.Write([]byte(entries[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return buffer.String()
}
