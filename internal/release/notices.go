package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const pageNotices = "web/wordcloud/embedded/build/assets/licenses.txt"

var noticeName = regexp.MustCompile(`(?i)^[^.]*(licen[cs]e|copying|notice)[^.]*(\.(txt|md|mit|bsd|apache|[0-9.]+))?$`)

type noticesCommand struct{}

func (noticesCommand) Run() error {
	text, err := notices(nil)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// notices gathers the licence files between each linked package and the root of its module.
func notices(target []string) ([]byte, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}\t{{.Dir}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	listed, err := goTool(target, "list", "-deps", "-f", format, "./cmd/hubbub")
	if err != nil {
		return nil, err
	}
	modules := map[string]map[string]bool{}
	for line := range strings.Lines(string(listed)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		module, root := fields[0], fields[1]
		if modules[module] == nil {
			modules[module] = map[string]bool{}
		}
		for dir := fields[2]; len(dir) >= len(root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if !entry.IsDir() && noticeName.MatchString(entry.Name()) {
					modules[module][filepath.Join(dir, entry.Name())] = true
				}
			}
		}
	}
	modules["The page's libraries and font"] = map[string]bool{pageNotices: true}

	text := []byte("Hubbub's binary holds the following work of others.\n")
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		if len(modules[module]) == 0 {
			return nil, fmt.Errorf("%s has no licence file", module)
		}
		for _, path := range slices.Sorted(maps.Keys(modules[module])) {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "\n======== %s: %s\n\n%s", module, filepath.Base(path), content)
		}
	}
	return text, nil
}
