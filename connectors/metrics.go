package connectors

import "github.com/prometheus/client_golang/prometheus"

var (
	stateMetric = prometheus.NewDesc("hubbub_connector_state",
		"1 for the state that a connector of this instance is in, 0 for the others.", []string{"connector", "state"}, nil)
	problemsMetric = prometheus.NewDesc("hubbub_connector_problems",
		"Parts of a connector, such as rooms or feeds, that are in trouble.", []string{"connector"}, nil)
	recordsMetric = prometheus.NewDesc("hubbub_connector_records_total",
		"Records that a connector has written through the runtime.", []string{"connector"}, nil)
	failuresMetric = prometheus.NewDesc("hubbub_connector_failures_total",
		"Failures after which a connector was started anew.", []string{"connector"}, nil)
)

// The collector shows only this instance's connectors, so that a sum counts each once.
type collector struct{ worker *worker }

func (collector) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{stateMetric, problemsMetric, recordsMetric, failuresMetric} {
		to <- metric
	}
}

func (c collector) Collect(to chan<- prometheus.Metric) {
	jobs, _ := c.worker.snapshot()
	for name, j := range jobs {
		now := j.status()
		for _, s := range []state{unassigned, running, paused, stopped, failed} {
			value := 0.0
			if s == now.State {
				value = 1
			}
			to <- prometheus.MustNewConstMetric(stateMetric, prometheus.GaugeValue, value, name, string(s))
		}
		to <- prometheus.MustNewConstMetric(problemsMetric, prometheus.GaugeValue, float64(len(now.Problems)), name)
		to <- prometheus.MustNewConstMetric(recordsMetric, prometheus.CounterValue, float64(j.records.Load()), name)
		to <- prometheus.MustNewConstMetric(failuresMetric, prometheus.CounterValue, float64(j.failures.Load()), name)
	}
}
