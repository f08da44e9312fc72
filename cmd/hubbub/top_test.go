package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hubbub/gateway"
	"hubbub/internal/testkit"
)

func TestTopAndModerationOnARunningHubbub(t *testing.T) {
	h := testkit.StartHubbub(t)
	var export strings.Builder
	for i, m := range []struct {
		room, text string
		ago        time.Duration
	}{
		{"dev", strings.Repeat("kafka ", 298), 30 * 24 * time.Hour},
		{"dev", "kafka kafka outage outage", 0},
		{"kitchen", "tea", 3 * time.Hour},
	} {
		fmt.Fprintf(&export, `{"_id":"%d","rid":%q,"msg":%q,"ts":%q}`+"\n", i, m.room, m.text, time.Now().Add(-m.ago).Format(time.RFC3339))
	}
	file := filepath.Join(t.TempDir(), "chat.jsonl")
	require.NoError(t, os.WriteFile(file, []byte(export.String()), 0o600))
	testkit.Output(t, "import", "--brokers", h.Kafka.String(), "--schema-registry", h.URL, file)
	h.WaitIdle()
	run := func(args ...string) string { return testkit.Output(t, append(args, "--url", h.URL)...) }

	require.Equal(t, "300  kafka\n  2  outage\n  1  tea\n", run("top"))
	require.JSONEq(t, `[{"word":"kafka","count":300}]`, run("top", "-n", "1", "--json"))
	require.Equal(t, "1  tea\n", run("top", "--room", "kitchen", "--window", "24h"))
	require.Equal(t, "[]\n", run("top", "--room", "kitchen", "--window", "1h", "--json"))
	require.Equal(t, "G²=17.3  2  outage\n", run("top", "--trending", "--room", "dev"))

	run("hide", "Kafka", "tea")
	h.Restart()
	h.WaitIdle()
	require.Equal(t, "kafka\ntea\n", run("hidden"))
	require.Equal(t, "2  outage\n", run("top"))
	run("unhide", "kafka")
	require.Equal(t, "300  kafka\n  2  outage\n", run("top"))

	output, err := testkit.Command(t, "top", "--url", h.URL, "--room", "attic").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), `use one of "dev", "kitchen"`)
	_, err = h.Get("/no-such-page")
	require.ErrorContains(t, err, "404")
}

func TestAWordCannotSteerTheTerminal(t *testing.T) {
	var table strings.Builder
	require.NoError(t, writeWordTable(&table, []gateway.Entry{{Word: "a\n\x1b[2J", Count: 10}, {Word: "👩‍💻", Count: 1}}))
	require.Equal(t, "10  \"a\\n\\x1b[2J\"\n 1  👩‍💻\n", table.String())
}
