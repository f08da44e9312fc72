package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// lockDataDir makes the folder if need be, and keeps other processes out until unlock.
func lockDataDir(dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w; choose another with --data-dir", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("cannot use the data folder: %w; choose another with --data-dir", err)
	case !locked:
		return nil, fmt.Errorf("another hubbub is using the data folder %s; stop it, or choose another with --data-dir", dir)
	}
	return func() { _ = lock.Unlock() }, nil
}

// instanceName gives the name that is kept in the folder, and makes one up the first time.
func instanceName(dir string) (string, error) {
	path := filepath.Join(dir, "instance")
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if name := strings.TrimSpace(string(stored)); name != "" {
		return name, nil
	}
	name := strings.ToLower(rand.Text()[:12])
	return name, os.WriteFile(path, []byte(name+"\n"), 0o600)
}
