//go:build !system

package stream_test

import (
	"testing"

	"hubbub/internal/testkit"
)

// With the build tag "system", the same tests run on Apache Kafka.
func startKafka(t *testing.T) *testkit.Kafka { return testkit.FakeKafka(t) }
