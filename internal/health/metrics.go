package health

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	readyMetric    = prometheus.NewDesc("hubbub_ready", "1 if /readyz answers 200.", nil, nil)
	lagMetric      = prometheus.NewDesc("hubbub_stage_lag", "What a stage has left to do, as in /api/status.", []string{"stage"}, nil)
	positionMetric = prometheus.NewDesc("hubbub_stage_position", "The sum of the offsets that a stage has passed.", []string{"stage"}, nil)
)

// Describe makes a Monitor a prometheus.Collector.
func (m *Monitor) Describe(to chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{readyMetric, lagMetric, positionMetric} {
		to <- metric
	}
}

// Collect asks for both at once, so that a scrape during an outage waits for one time-out only.
func (m *Monitor) Collect(to chan<- prometheus.Metric) {
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		ready := 0.0
		if m.Ready(context.Background()) == nil {
			ready = 1
		}
		to <- prometheus.MustNewConstMetric(readyMetric, prometheus.GaugeValue, ready)
	})
	for _, stage := range m.Status(context.Background()).Stages {
		to <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, float64(stage.Lag), stage.Name)
		if stage.Position != nil {
			to <- prometheus.MustNewConstMetric(positionMetric, prometheus.GaugeValue, float64(*stage.Position), stage.Name)
		}
	}
}
