package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"hubbub/internal/testkit"
	"hubbub/internal/topics"
)

// hubbub is the shipped binary, with exactly-once and its handling of repeats and edits.
type hubbub struct {
	defaults bool
	// cores, if given, has the one core of each instance.
	cores []string
}

var likeForLike = hubbub{}

func (h hubbub) wordsTopic(j job) string { return topics.WithPrefix(j.prefix).Words }

func (h hubbub) prepare(ctx context.Context, j job, in *input) (map[string]table, error) {
	names := topics.WithPrefix(j.prefix)
	names.Messages = j.input
	want := map[string]table{names.Words: in.simple}
	if h.defaults {
		want = map[string]table{names.Words: in.chat, names.RoomWords: in.rooms}
	}
	return want, j.cluster.EnsureTopics(ctx, names.Specs()...)
}

// start has the clock run from the start of the process; the peers' starts later.
func (h hubbub) start(ctx context.Context, j job, _ bool) (*running, error) {
	r := &running{began: time.Now()}
	for instance := range max(1, len(h.cores)) {
		listen := testkit.FreeAddress()
		line := []string{j.Hubbub, "run", "--brokers", j.cluster.String(), "--schema-registry", j.registry.URL,
			"--topic-prefix", j.prefix, "--messages-topic", j.input, "--data-dir", filepath.Join(j.stateDir(), fmt.Sprint(instance)),
			"--listen", listen, "--grpc-listen", testkit.FreeAddress()}
		if h.defaults {
			r.url = "ws://" + listen + "/consumer"
		} else {
			line = append(line, "--roles", "processors", "--tokenizer", "simple", "--no-rooms")
		}
		if len(h.cores) > 0 {
			line = append([]string{"taskset", "--cpu-list", h.cores[instance]}, line...)
		}
		if err := r.launch(j, exec.CommandContext(ctx, line[0], line[1:]...)); err != nil {
			return r, err
		}
	}
	return r, nil
}
