package gateway

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	frames, bytes, stalled, skipped prometheus.Counter
	refused                         *prometheus.CounterVec
}

func newMetrics(g *Gateway) *metrics {
	factory := promauto.With(g.config.Metrics)
	gauge := func(name, help string, labels prometheus.Labels, value func() int) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	for route, d := range map[string]*door{"consumer": &g.viewers, "topics": &g.replays} {
		labels := prometheus.Labels{"route": route}
		gauge("hubbub_gateway_sockets", "Open WebSockets.", labels, d.count)
		gauge("hubbub_gateway_sockets_limit", "WebSockets that may be open at once.", labels, func() int { return d.limit })
	}
	gauge("hubbub_gateway_views", "Different views that sockets are following.", nil, g.hub.views)
	gauge("hubbub_gateway_words", "Different words in the all-time table.", nil, func() int {
		g.store.lock()
		defer g.store.unlock()
		return len(g.store.words.index)
	})
	return &metrics{
		frames:  counter("hubbub_gateway_frames_total", "Frames sent to WebSockets."),
		bytes:   counter("hubbub_gateway_sent_bytes_total", "Bytes of JSON sent to WebSockets."),
		stalled: counter("hubbub_gateway_stalled_sockets_total", "WebSockets dropped because they took no more frames."),
		skipped: counter("hubbub_gateway_skipped_records_total", "Records of the count topics that could not be read."),
		refused: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "hubbub_gateway_refused_total", Help: "Requests and WebSockets refused, by HTTP status.",
		}, []string{"code"}),
	}
}
