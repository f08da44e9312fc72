package main

import (
	"fmt"
	"runtime"
)

// version is set by the Makefile.
var version = "development"

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Printf("hubbub %s (%s, %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
