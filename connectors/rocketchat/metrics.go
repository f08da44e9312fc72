package rocketchat

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// counters serve all connectors of a process.
type counters struct {
	messages, unreadable, overflowed, connections, comparisons *prometheus.CounterVec
}

func newCounters(registerer prometheus.Registerer) *counters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		options := prometheus.CounterOpts{Namespace: "hubbub", Subsystem: "rocketchat", Name: name, Help: help}
		return promauto.With(registerer).NewCounterVec(options, append([]string{"connector"}, labels...))
	}
	return &counters{
		messages:    counter("messages_total", "Messages, edits and deletes that Kafka has acknowledged.", "origin"),
		unreadable:  counter("unreadable_total", "Frames and messages that were skipped as unreadable or too large."),
		overflowed:  counter("overflowed_total", "Live messages that were left to a sync because Kafka was slow."),
		connections: counter("connections_total", "Sockets that were opened and logged in."),
		comparisons: counter("comparisons_total", "Finished comparisons of all message ids with the server's."),
	}
}

// metrics are one connector's.
type metrics struct {
	messages                                         *prometheus.CounterVec
	unreadable, overflowed, connections, comparisons prometheus.Counter
}

func (c *counters) of(connector string) metrics {
	label := prometheus.Labels{"connector": connector}
	return metrics{
		messages: c.messages.MustCurryWith(label), unreadable: c.unreadable.With(label), overflowed: c.overflowed.With(label),
		connections: c.connections.With(label), comparisons: c.comparisons.With(label),
	}
}
