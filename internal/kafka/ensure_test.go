package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/testkit"
	"hubbub/internal/topics"
)

func TestOnlyAnOptionalTopicMayBeRefused(t *testing.T) {
	k := testkit.FakeKafka(t)
	k.Fake.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		k.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: "new", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return response, nil, true
	})
	require.NoError(t, k.EnsureTopics(t.Context(), topics.Spec{Name: "new", Optional: true}))
	require.ErrorContains(t, k.EnsureTopics(t.Context(), topics.Spec{Name: "new"}), "lacks the ACL Create")
}
