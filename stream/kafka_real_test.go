//go:build system

package stream_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

func startKafka(t *testing.T) *testkit.Kafka { return testkit.EmptyRealKafka(t) }

func TestKeysOfAJavaClientAreFoundWhereWeLook(t *testing.T) {
	t.Parallel()
	r := newRig(t, 10)
	var lines strings.Builder
	want := map[string]int64{}
	for i := range 1000 {
		key := fmt.Sprintf("wört-%d", i)
		fmt.Fprintf(&lines, "%s\t%s\n", key, key)
		want[key] = 2
	}
	producer, err := testkit.KafkaTool("-Dfile.encoding=UTF-8", "org.apache.kafka.tools.ConsoleProducer",
		"--bootstrap-server", r.kafka.String(), "--topic", r.input.Name, "--reader-property", "parse.key=true")
	require.NoError(t, err)
	producer.Stdin = strings.NewReader(lines.String())
	output, err := producer.CombinedOutput()
	require.NoError(t, err, "%s", output)

	// Our record finds Java's count only if both went to the same partition.
	for key := range want {
		r.queue(key, 1)
	}
	r.flush()
	r.start(r.options("a"))
	r.requireCounts(want)
	require.Zero(t, r.misplaced.Load())
}
