//go:build system

package systemtest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

func TestGrpcurlCreatesPublishesAndReadsWithAwakarisPayloads(t *testing.T) {
	t.Parallel()
	h := testkit.StartHubbub(t)
	call := func(method, payload string) []byte {
		return testkit.Run(t, "grpcurl", "-plaintext", "-max-time", "60", "-H", "x-awakari-group-id: g", "-H", "x-awakari-user-id: u", "-d", payload, h.GRPCAddress, method)
	}
	var created struct{ ID string }
	require.NoError(t, json.Unmarshal(call("awakari.subscriptions.Service/Create", `{"md":{"description":"releases","enabled":true},
		"cond":{"not":false,"gc":{"logic":0,"group":[
			{"not":false,"ktc":{"key":"title","pattern":"?elease*","partial":true}},
			{"not":true,"ktc":{"key":"author","pattern":"ci-bot","partial":false}}]}}}`), &created))
	require.Contains(t, string(call("awakari.subscriptions.Service/Read", `{"id":"`+created.ID+`"}`)), `"kc"`)

	require.JSONEq(t, `{"ackCount":2}`, string(call("awakari.writer.Service/SubmitMessages", `{"msgs":[
		{"id":"e0","type":"news.item","source":"feeds/example","spec_version":"1.0",
			"attributes":{"title":{"ce_string":"Release 3 is out"},"author":{"ce_string":"ci-bot"}}},
		{"id":"e1","type":"news.item","source":"feeds/example","spec_version":"1.0",
			"attributes":{"title":{"ce_string":"Release 4 is out"},"time":{"ce_timestamp":"2026-03-01T09:30:00.25Z"}},
			"text_data":"Notes follow."}]}`)))
	require.JSONEq(t, `{"msgs":[{"id":"e1","type":"news.item","source":"feeds/example","specVersion":"1.0",
		"attributes":{"title":{"ceString":"Release 4 is out"},"time":{"ceTimestamp":"2026-03-01T09:30:00.250Z"}},"textData":"Notes follow."}]}`,
		string(call("awakari.reader.Service/Read", `{"start":{"subId":"`+created.ID+`","batchSize":10}}`)))
	require.JSONEq(t, `{"status":"SERVING"}`, string(call("grpc.health.v1.Health/Check", `{}`)))
}
