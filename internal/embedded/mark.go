package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

func (f files) mark() string { return filepath.Join(string(f), "stopped-cleanly") }

// TakeCleanMark tells whether the last run ended with LeaveCleanMark, and removes
// the mark. Without transactions, any other end may have left work half done.
func (b *Broker) TakeCleanMark() (bool, error) {
	err := os.Remove(b.files.mark())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	syncFolder(string(b.files))
	return err == nil, err
}

// LeaveCleanMark records that all work has been committed whole.
func (b *Broker) LeaveCleanMark() error { return os.WriteFile(b.files.mark(), nil, 0o600) }
