// Command wordcount measures Hubbub beside Kafka Streams and stock goka, on one
// Apache Kafka and the same input. It runs on Linux, from the checkout's root.
package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
)

type flags struct {
	Input    string   `help:"Chat export, in any form that hubbub import reads." default:"../shared/data/chat.jsonl.gz" type:"existingfile"`
	Messages int      `help:"How many messages the export is repeated to." default:"2000000"`
	Runs     int      `help:"Runs of each engine." default:"3"`
	Parts    []string `help:"What to measure: ${enum}." enum:"hubbub,defaults,kafka-streams,goka,latency,scaling" default:"hubbub,defaults,kafka-streams,goka,latency,scaling"`
	Hubbub   string   `help:"The binary." default:"bin/hubbub" type:"existingfile"`
	Out      string   `help:"Folder for results.json, chart.svg, the peers' builds and the logs." default:"bench/out" type:"path"`
}

func main() {
	var f flags
	parsed := kong.Parse(&f)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed.FatalIfErrorf(f.run(ctx))
}

func (f flags) has(part string) bool { return slices.Contains(f.Parts, part) }

func (f flags) run(ctx context.Context) error {
	l, err := openLab(ctx, f)
	if err != nil {
		return err
	}
	defer l.close()
	full, err := l.load(ctx, f.Messages)
	if err != nil {
		return err
	}
	tenth, err := l.load(ctx, f.Messages/10)
	if err != nil {
		return err
	}
	// The broker needs its warm-up too.
	if _, err := l.measureBacklog(ctx, likeForLike, tenth, false); err != nil {
		return err
	}
	report := newResults(f)
	entrants, err := f.entrants(ctx, l, report, full, tenth)
	if err != nil {
		return err
	}

	// The engines take turns, so that a slow minute of the machine does not hit one alone.
	for range f.Runs {
		for _, e := range entrants {
			figures, err := e.measure(ctx, l, f.has("latency"))
			if err != nil {
				return err
			}
			slog.Info(e.name, "figures", figures)
			report.add(e.name, figures)
		}
	}
	return report.write(f.Out)
}

// entrant is an engine with its share of the input.
type entrant struct {
	name   string
	engine engine
	input  *input
	// speedOnly leaves out start-up, recovery and latency.
	speedOnly bool
}

func (f flags) entrants(ctx context.Context, l *lab, report *results, full, tenth *input) ([]entrant, error) {
	var entrants []entrant
	if f.has("hubbub") {
		entrants = append(entrants, entrant{"hubbub", likeForLike, full, false})
	}
	if f.has("defaults") {
		entrants = append(entrants, entrant{"hubbub_defaults", hubbub{defaults: true}, full, false})
	}
	if f.has("kafka-streams") {
		best, trials, err := tuneKafkaStreams(ctx, l, tenth)
		if err != nil {
			return nil, err
		}
		report.KafkaStreamsTrials = trials
		entrants = append(entrants, entrant{"kafka_streams", best, full, false})
	}
	if f.has("goka") {
		peer, err := buildGoka(ctx, l)
		if err != nil {
			return nil, err
		}
		entrants = append(entrants, entrant{"goka", peer, tenth, false})
	}
	if f.has("scaling") {
		entrants = append(entrants,
			entrant{"hubbub_tenth", likeForLike, tenth, true},
			entrant{"hubbub_one_core", hubbub{cores: []string{"0"}}, full, true},
			entrant{"hubbub_two_instances", hubbub{cores: []string{"0", "1"}}, full, true})
	}
	return entrants, nil
}

func (e entrant) measure(ctx context.Context, l *lab, latency bool) (figures, error) {
	measured, err := l.measureBacklog(ctx, e.engine, e.input, latency && !e.speedOnly)
	if err != nil || !latency || e.speedOnly {
		return measured, err
	}
	return measured, l.measureLive(ctx, e.engine, measured)
}
