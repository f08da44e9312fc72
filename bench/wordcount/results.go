package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/prometheus/procfs"
)

// figures are what one run has measured.
type figures map[string]float64

const (
	speed  = "messages_per_second"
	memory = "peak_memory_mib"
)

type spread struct {
	Median float64   `json:"median"`
	Min    float64   `json:"min"`
	Max    float64   `json:"max"`
	Runs   []float64 `json:"runs"`
}

type results struct {
	Machine string `json:"machine"`
	Input   string `json:"input"`
	// Ratios are of medians, Hubbub's over the peer's.
	Ratios             figures                      `json:"ratios"`
	Engines            map[string]map[string]spread `json:"engines"`
	KafkaStreamsTrials []trial                      `json:"kafka_streams_trials,omitempty"`
}

func newResults(f flags) *results {
	r := &results{Input: filepath.Base(f.Input), Ratios: figures{}, Engines: map[string]map[string]spread{}}
	r.Machine = fmt.Sprintf("%d cores, %s", runtime.NumCPU(), runtime.GOARCH)
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, _ := proc.CPUInfo(); len(cpus) > 0 {
			r.Machine += ", " + cpus[0].ModelName
		}
	}
	return r
}

func (r *results) add(engine string, measured figures) {
	if r.Engines[engine] == nil {
		r.Engines[engine] = map[string]spread{}
	}
	for name, value := range measured {
		runs := append(r.Engines[engine][name].Runs, value)
		sorted, n := slices.Sorted(slices.Values(runs)), len(runs)
		r.Engines[engine][name] = spread{(sorted[n/2] + sorted[(n-1)/2]) / 2, sorted[0], sorted[n-1], runs}
	}
}

func (r *results) write(dir string) error {
	for _, ratio := range []struct{ name, figure, ours, theirs string }{
		{"speed_vs_kafka_streams", speed, "hubbub", "kafka_streams"},
		{"speed_vs_goka", speed, "hubbub", "goka"},
		{"defaults_vs_kafka_streams", speed, "hubbub_defaults", "kafka_streams"},
		{"memory_vs_kafka_streams", memory, "hubbub", "kafka_streams"},
		{"time_for_ten_times_the_messages", "seconds", "hubbub", "hubbub_tenth"},
		{"memory_for_ten_times_the_messages", memory, "hubbub", "hubbub_tenth"},
		{"two_instances_vs_one", speed, "hubbub_two_instances", "hubbub_one_core"},
	} {
		if ours, theirs := r.Engines[ratio.ours], r.Engines[ratio.theirs]; ours != nil && theirs != nil {
			r.Ratios[ratio.name] = ours[ratio.figure].Median / theirs[ratio.figure].Median
		}
	}
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "results.json"), encoded, 0o600); err != nil {
		return err
	}
	return errors.Join(r.writeChart(dir), r.print())
}

func (r *results) print() error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, engine := range slices.Sorted(maps.Keys(r.Engines)) {
		for _, name := range slices.Sorted(maps.Keys(r.Engines[engine])) {
			s := r.Engines[engine][name]
			fmt.Fprintf(out, "%s\t%s\t%.1f\t(%.1f to %.1f)\n", engine, name, s.Median, s.Min, s.Max)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Ratios)) {
		fmt.Fprintf(out, "ratio\t%s\t%.2f\t\n", name, r.Ratios[name])
	}
	return out.Flush()
}
