package processors

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hubbub/stream"
)

type commitMetrics struct {
	inputs, outputs *prometheus.CounterVec
	seconds         *prometheus.HistogramVec
}

func newCommitMetrics(registerer prometheus.Registerer) *commitMetrics {
	factory, byStage := promauto.With(registerer), []string{"stage"}
	return &commitMetrics{
		inputs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_stage_input_records_total", Help: "Records that a stage has processed and committed.",
		}, byStage),
		outputs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_stage_output_records_total", Help: "Records that a stage has written, table writes included.",
		}, byStage),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hubbub_stage_commit_seconds", Help: "Time that Kafka took to commit a batch.",
		}, byStage),
	}
}

func (m *commitMetrics) observe(stage string, commit stream.Commit) {
	m.inputs.WithLabelValues(stage).Add(float64(commit.Inputs))
	m.outputs.WithLabelValues(stage).Add(float64(commit.Outputs))
	m.seconds.WithLabelValues(stage).Observe(commit.Took.Seconds())
}
