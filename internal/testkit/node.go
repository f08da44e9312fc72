package testkit

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// NodeProject copies a folder that has a package-lock.json, installs its packages there, and gives the copy.
func NodeProject(t testing.TB, source string) string {
	t.Helper()
	if _, err := exec.LookPath("npm"); err != nil {
		Missing(t, "this test needs node and npm on PATH")
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(source)))
	install := exec.CommandContext(t.Context(), "npm", "ci", "--ignore-scripts", "--legacy-peer-deps", "--prefer-offline", "--no-audit", "--no-fund")
	install.Dir = dir
	if output, err := install.CombinedOutput(); err != nil {
		Missing(t, "cannot install the packages of "+source+": "+string(output))
	}
	return dir
}
