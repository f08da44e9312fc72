package processors

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"hubbub/stream"
)

type commitMetrics struct {
	inputs, outputs, deadLetters *prometheus.CounterVec
	restoring                    *prometheus.GaugeVec
	seconds                      *prometheus.HistogramVec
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
		deadLetters: shared(registerer, prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_stage_dead_letters_total", Help: "Records that a stage has set aside.",
		}, byStage)),
		restoring: shared(registerer, prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "hubbub_stage_restore_remaining_offsets", Help: "What a stage has yet to read of its table's topic before it starts.",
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

// observer makes the stage's series at once: an alert on an increase misses the first value of a new one.
func (m *commitMetrics) observer(stage, deadLetterTopic string, running func(bool)) stream.Observer {
	inputs, outputs, deadLetters := m.inputs.WithLabelValues(stage), m.outputs.WithLabelValues(stage), m.deadLetters.WithLabelValues(stage)
	restoring, seconds := m.restoring.WithLabelValues(stage), m.seconds.WithLabelValues(stage)
	return stream.Observer{
		Running:   running,
		Restoring: func(remaining int64) { restoring.Set(float64(remaining)) },
		Committed: func(commit stream.Commit) {
			inputs.Add(float64(commit.Inputs))
			outputs.Add(float64(commit.Outputs))
			deadLetters.Add(float64(commit.Emitted[deadLetterTopic]))
			seconds.Observe(commit.Took.Seconds())
		},
	}
}
