// Command release packs the archives of make dist. It runs from the checkout's root, once the page is built.
package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
)

func main() {
	var line struct {
		Archives archivesCommand `cmd:"" help:"Write the archives and their checksums."`
		Notices  noticesCommand  `cmd:"" help:"Print the licences of all that is in the binary."`
	}
	command := kong.Parse(&line)
	command.FatalIfErrorf(command.Run())
}

type archivesCommand struct {
	Version   string   `required:""`
	Platforms []string `default:"linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"`
	Out       string   `default:"dist"`
}

func (c *archivesCommand) Run() error {
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range c.Platforms {
		name, content, err := c.pack(platform)
		if err == nil {
			err = os.WriteFile(filepath.Join(c.Out, name), content, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(content), name)
		fmt.Println(filepath.Join(c.Out, name))
	}
	return os.WriteFile(filepath.Join(c.Out, "SHA256SUMS"), checksums, 0o644)
}

func (c *archivesCommand) pack(platform string) (name string, content []byte, err error) {
	stage, err := os.MkdirTemp("", "hubbub-dist-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	system, processor, _ := strings.Cut(platform, "/")
	name, target := fmt.Sprintf("hubbub-%s-%s-%s", c.Version, system, processor), []string{"GOOS=" + system, "GOARCH=" + processor}
	if err := fill(filepath.Join(stage, name), c.Version, target); err != nil {
		return "", nil, err
	}
	if system == "windows" {
		content, err = zipped(os.DirFS(stage))
		return name + ".zip", content, err
	}
	content, err = tarred(os.DirFS(stage))
	return name + ".tar.gz", content, err
}

func fill(dir, version string, target []string) error {
	if err := copyDocs(dir); err != nil {
		return err
	}
	licences, err := notices(target)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "NOTICES.txt"), licences, 0o644); err != nil {
		return err
	}
	_, err = goTool(target, "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", dir+string(filepath.Separator), "./cmd/hubbub")
	return err
}

func goTool(env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(append(os.Environ(), "CGO_ENABLED=0"), env...), &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return output, nil
}
