package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/mailbox/dburl"
	"hubbub/internal/testkit"
	"hubbub/outbox"
)

// The names in it are those of groups and topics, and so promises.
func TestTopologyIsAsPinned(t *testing.T) {
	pinned, err := os.ReadFile("testdata/topology.txt")
	require.NoError(t, err)
	require.Equal(t, string(pinned), testkit.Output(t, "topology"))
	require.Contains(t, testkit.Output(t, "topology", "--format", "mermaid"), `[("hubbub.words")]`)
}

func TestMatchIsADryRunOnFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	subscriptions := `{"md":{"description":"go","enabled":true},"cond":{"gc":{"group":[{"ktc":{"key":"data","pattern":"go*"}},{"not":true,"ktc":{"key":"data","pattern":"*lang"}}]}}}
{"md":{"description":"off"},"query":"go*"}
{"md":{"description":"dear","enabled":true},"query":"price>10"}
`
	events := `{"id":"e1","source":"s","type":"t","spec_version":"1.0","text_data":"gopher"}
{"msgs":[{"id":"e2","source":"s","type":"t","spec_version":"1.0","text_data":"golang"}]}
{"id":"e3","source":"s","type":"t","specversion":"1.0","price":11}
`
	for _, save := range []func(string) string{
		strings.TrimSpace,
		func(clean string) string { return "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n") },
		func(clean string) string {
			return "[" + strings.ReplaceAll(strings.TrimSpace(clean), "\n", ",\n") + "]"
		},
	} {
		require.Equal(t, "e1\tgo\ne3\tdear\n", testkit.Output(t, "match", testkit.WriteFile(t, "s", save(subscriptions)), testkit.WriteFile(t, "e", save(events))))
	}
	bad := testkit.WriteFile(t, "bad.jsonl", subscriptions+`{"cond":{"ktc":{"pattern":""}}}`)
	require.Regexp(t, `bad.jsonl.*4.*cond.ktc.pattern`, testkit.Failure(t, "match", bad, testkit.WriteFile(t, "e", events)))
}

func TestDeadLettersOfAnOutboxAreListedRetriedAndDiscarded(t *testing.T) {
	t.Parallel()
	url := "sqlite:" + filepath.Join(t.TempDir(), "shop.db")
	db, err := dburl.Open(url)
	require.NoError(t, err)
	defer db.Close()
	_, err = outbox.Open(t.Context(), db)
	require.NoError(t, err)
	for n := range 2 {
		_, err := db.Exec("INSERT INTO outbox (aggregatetype, aggregateid, type, state, error) VALUES ('order', $1, 'T', 'parked', 'too large')", fmt.Sprint(n))
		require.NoError(t, err)
	}
	letters := func(args ...string) string {
		return testkit.Output(t, append(append([]string{"dead-letters"}, args...), "--database-url", url)...)
	}
	require.Regexp(t, `(?s)outbox:1 .*too large.*outbox:2 `, letters("list"))
	require.Equal(t, "Retried: 1\n", letters("retry", "outbox:1"))
	require.Equal(t, "Discarded: 1\n", letters("discard", "--all"))
	var states string
	require.NoError(t, db.QueryRow("SELECT group_concat(state ORDER BY seq) FROM outbox").Scan(&states))
	require.Equal(t, "waiting,dropping", states)
}
