package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

func TestVisitsAreCounted(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), testkit.Patience)
	defer stop()
	seen := map[string]int64{}
	require.NoError(t, run(ctx, testkit.FakeKafka(t).Brokers, func(page string, total int64) {
		require.Greater(t, total, seen[page])
		if seen[page] = total; seen["/"] >= 3 && seen["/docs"] >= 2 {
			stop()
		}
	}))
	require.ErrorIs(t, ctx.Err(), context.Canceled)
}
