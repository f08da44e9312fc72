package processors

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"hubbub/stream"
)

type commitMetrics struct {
	inputs, outputs *prometheus.CounterVec
	seconds         *prometheus.HistogramVec
}

func newCommitMetrics(registerer prometheus.Registerer) *commitMetrics {
	byStage := []string{"stage"}
	return &commitMetrics{
		inputs: shared(registerer, prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_stage_input_records_total", Help: "Records that a stage has processed and committed.",
		}, byStage)),
		outputs: shared(registerer, prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_stage_output_records_total", Help: "Records that a stage has written, table writes included.",
		}, byStage)),
		seconds: shared(registerer, prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hubbub_stage_commit_seconds", Help: "Time that Kafka took to commit a batch.",
		}, byStage)),
	}
}

// shared lets the pipeline and the matcher report into the same metrics.
func shared[C prometheus.Collector](registerer prometheus.Registerer, collector C) C {
	if registerer != nil {
		if known, ok := errors.AsType[prometheus.AlreadyRegisteredError](registerer.Register(collector)); ok {
			return known.ExistingCollector.(C)
		}
	}
	return collector
}

func (m *commitMetrics) observe(stage string, commit stream.Commit) {
	m.inputs.WithLabelValues(stage).Add(float64(commit.Inputs))
	m.outputs.WithLabelValues(stage).Add(float64(commit.Outputs))
	m.seconds.WithLabelValues(stage).Observe(commit.Took.Seconds())
}
