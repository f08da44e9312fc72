//go:build system

package systemtest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

func TestKafkasConsoleConsumerReadsTheCounts(t *testing.T) {
	t.Parallel()
	testkit.NeedJava(t)
	t.Run("Apache Kafka", func(t *testing.T) {
		kafka := testkit.EmptyRealKafka(t)
		readWithConsole(t, testkit.StartHubbub(t, kafka.Args()...), kafka)
	})
	t.Run("embedded broker", func(t *testing.T) {
		h := testkit.StartHubbub(t)
		readWithConsole(t, h, h.Kafka)
	})
}

func readWithConsole(t *testing.T, h *testkit.Hubbub, kafka *testkit.Kafka) {
	load := testkit.Command(t, append([]string{"import", "--text", "-", "--schema-registry", h.URL}, kafka.Args()...)...)
	load.Stdin = strings.NewReader(strings.Repeat("Zürich ", 300) + "kafka\n")
	output, err := load.CombinedOutput()
	require.NoError(t, err, "%s", output)
	h.WaitIdle()
	require.Equal(t, "300  zürich\n  1  kafka\n", testkit.Output(t, "top", "--url", h.URL))

	consumer, err := testkit.KafkaTool("-Dfile.encoding=UTF-8", "org.apache.kafka.tools.consumer.ConsoleConsumer",
		"--bootstrap-server", kafka.String(), "--topic", kafka.Topics.Words, "--from-beginning", "--max-messages", "2",
		"--timeout-ms", "100000", "--isolation-level", "read_committed", "--formatter-property", "print.key=true",
		"--value-deserializer", "org.apache.kafka.common.serialization.LongDeserializer")
	require.NoError(t, err)
	printed, err := consumer.Output()
	require.NoError(t, err)
	require.Subset(t, strings.Split(string(printed), "\n"), []string{"zürich\t300", "kafka\t1"})
}
