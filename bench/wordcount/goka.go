package main

import (
	"bufio"
	"context"
	"os/exec"
	"path/filepath"
	"time"

	"hubbub/internal/topics"
)

type stockGoka struct{ binary string }

func buildGoka(ctx context.Context, l *lab) (stockGoka, error) {
	peer := stockGoka{filepath.Join(l.Out, "stockgoka")}
	return peer, build(ctx, "bench", "go", "build", "-o", peer.binary, "./wordcount/stockgoka")
}

func (stockGoka) wordsTopic(j job) string { return j.prefix + ".count-table" }

func (g stockGoka) prepare(ctx context.Context, j job, in *input) (map[string]table, error) {
	return map[string]table{g.wordsTopic(j): in.simple}, j.cluster.EnsureTopics(ctx,
		topics.Spec{Name: j.prefix + ".text", Retention: time.Hour},
		topics.Spec{Name: j.prefix + ".split", Retention: time.Hour},
		topics.Spec{Name: g.wordsTopic(j), Compacted: true})
}

func (g stockGoka) start(ctx context.Context, j job, _ bool) (*running, error) {
	r := &running{}
	command := exec.CommandContext(ctx, g.binary, "-broker", j.cluster.String(), "-registry", j.registry.URL, "-input", j.input, "-prefix", j.prefix)
	output, err := command.StdoutPipe()
	if err != nil {
		return r, err
	}
	if err := r.launch(j, command); err != nil {
		return r, err
	}
	return r, r.awaitRunning(j, bufio.NewScanner(output))
}
