package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// files is the broker's folder. kfake owns "partitions" in it; the backup is ours.
type files string

func (f files) live() string     { return filepath.Join(string(f), "partitions") }
func (f files) backup() string   { return filepath.Join(string(f), "partitions.backup") }
func (f files) scratch() string  { return filepath.Join(string(f), "partitions.scratch") }
func (f files) sizeNote() string { return filepath.Join(string(f), "compacted-size") }

// makeBackup costs no space, as it is made of hard links: kfake replaces segments
// and appends to them, but never writes over them. The rename makes it appear whole.
func (f files) makeBackup() error {
	if err := os.RemoveAll(f.scratch()); err != nil {
		return err
	}
	err := filepath.WalkDir(f.live(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		link := f.scratch() + path[len(f.live()):]
		if entry.IsDir() {
			return os.Mkdir(link, 0o750)
		}
		return os.Link(path, link)
	})
	if err != nil {
		return err
	}
	return f.renameDurably(f.scratch(), f.backup())
}

func (f files) dropBackup() error {
	if err := f.renameDurably(f.backup(), f.scratch()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(f.scratch())
}

// restoreBackup can itself be interrupted: the backup stays until the last step.
func (f files) restoreBackup() error {
	if _, err := os.Stat(f.backup()); errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(f.scratch())
	}
	if err := os.RemoveAll(f.live()); err != nil {
		return err
	}
	return f.renameDurably(f.backup(), f.live())
}

// renameDurably puts all folders on disk before the rename, and the rename after.
func (f files) renameDurably(from, to string) error {
	_ = filepath.WalkDir(string(f), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			syncFolder(path)
		}
		return nil
	})
	defer syncFolder(string(f))
	return os.Rename(from, to)
}

// syncFolder does its best: not every system can sync a folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

func (f files) size() (total int64) {
	_ = filepath.WalkDir(f.live(), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

// compactedSize is 0 where the note is lost, which merely brings a compaction forward.
func (f files) compactedSize() int64 {
	note, _ := os.ReadFile(f.sizeNote())
	size, _ := strconv.ParseInt(string(note), 10, 64)
	return size
}

func (f files) noteCompactedSize() {
	_ = os.WriteFile(f.sizeNote(), strconv.AppendInt(nil, f.size(), 10), 0o600)
}
