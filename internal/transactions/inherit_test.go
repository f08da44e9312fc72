package transactions_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hubbub/internal/testkit"
)

func TestATakeOverWaitsForTheFirstCoordinator(t *testing.T) {
	k, refusals := testkit.FakeKafka(t), 5
	k.Fake.ControlKey(kmsg.FindCoordinator.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		k.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.FindCoordinatorResponse)
		response.Coordinators = []kmsg.FindCoordinatorResponseCoordinator{{Key: "a", ErrorCode: kerr.CoordinatorNotAvailable.Code}}
		refusals--
		return response, nil, refusals >= 0
	})
	producer := k.NewClient(t, kgo.TransactionalID("a"))
	seals, err := k.Seals(t.Context(), producer)
	require.NoError(t, err)
	require.True(t, seals.InUse())
	require.NoError(t, seals.TakeOver(t.Context(), producer))
}
