package processors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lovoo/goka"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/kafka"
	"hubbub/schemas"
	"hubbub/stream"
	"hubbub/text"
)

const retryDelay = time.Second

// Config says what a Pipeline counts, and where.
type Config struct {
	Cluster     *kafka.Cluster
	Registry    *schemas.Registry
	Generations *Generations
	Rules       Rules
	// Stream has the options that all stages share.
	Stream stream.Options
	// Recount says that the counts in Kafka cannot be trusted.
	Recount bool
	Metrics prometheus.Registerer
	Log     *slog.Logger

	now func() time.Time
}

// Pipeline runs the counting graphs, for as long as its rules are those on record.
type Pipeline struct {
	config    Config
	tokenizer text.Tokenizer
	metrics   *commitMetrics
	// suspect is set while the counts may be wrong and no recount has begun.
	suspect atomic.Bool

	mu      sync.Mutex
	problem error
	waiting map[string]bool // the stages that are not running
}

// NewPipeline checks the rules.
func NewPipeline(config Config) (*Pipeline, error) {
	tokenizer, err := text.New(config.Rules.Text)
	if err != nil {
		return nil, err
	}
	if config.now == nil {
		config.now = time.Now
	}
	p := &Pipeline{config: config, tokenizer: tokenizer, metrics: newCommitMetrics(config.Metrics), problem: errStarting}
	p.suspect.Store(config.Recount)
	return p, nil
}

var errStarting = errors.New("starting")

// Run counts until ctx ends.
func (p *Pipeline) Run(ctx context.Context) error {
	for checked := false; ctx.Err() == nil; {
		var err error
		if !checked {
			err = p.checkOffsets(ctx)
			checked = err == nil
		}
		var current generation
		var replaced <-chan struct{}
		if err == nil {
			current, replaced, err = p.settle(ctx)
		}
		switch {
		case err != nil:
			p.pause(ctx, err, retryDelay, nil)
		case current.rules != p.config.Rules.String():
			err := p.config.Generations.write(ctx, wantedKey, p.config.Rules.String())
			p.pause(ctx, cmp.Or(err, fmt.Errorf(
				"not counting: the counts follow the rules %s, and this instance has %s; run `hubbub rebuild` to recount under them",
				current.rules, p.config.Rules)), wantedEvery, replaced)
		default:
			if err := p.count(ctx, current, replaced); err != nil {
				return err
			}
		}
	}
	return nil
}

// Trusted tells, once Run has returned, whether the next start can do without a recount.
func (p *Pipeline) Trusted() bool { return !p.suspect.Load() }

// checkOffsets notices that Kafka has dropped offsets, or records that were never
// processed, as it does after a week in which Hubbub has not run.
func (p *Pipeline) checkOffsets(ctx context.Context) error {
	lost, err := p.config.Generations.lostTrack(ctx)
	if lost {
		p.suspect.Store(true)
	}
	return err
}

// settle gives the generation to work under, and begins one where that is up to this instance.
func (p *Pipeline) settle(ctx context.Context) (generation, <-chan struct{}, error) {
	generations, ours := p.config.Generations, p.config.Rules.String()
	current, replaced, err := generations.latest(ctx)
	if err != nil {
		return current, nil, err
	}
	// On a cluster, instances with different rules would take turns for ever.
	mayCount := current.rules == ours || current.number == 0 || p.config.Cluster.Embedded
	if !mayCount || (current.rules == ours && !p.suspect.Load()) {
		return current, replaced, nil
	}
	if current.number > 0 {
		p.config.Log.Info("recounting from the stored messages", "rules_changed", current.rules != ours)
	}
	if err := generations.write(ctx, currentKey, ours); err != nil {
		return current, nil, err
	}
	p.suspect.Store(false)
	return generations.latest(ctx)
}

func (p *Pipeline) pause(ctx context.Context, problem error, atMost time.Duration, until <-chan struct{}) {
	if ctx.Err() != nil {
		return
	}
	p.config.Log.Warn(problem.Error())
	p.setProblem(problem, nil)
	select {
	case <-time.After(atMost):
	case <-until:
	case <-ctx.Done():
	}
}

// count runs the stages until the generation is replaced or has to be.
func (p *Pipeline) count(ctx context.Context, current generation, replaced <-chan struct{}) error {
	stages := (&counting{
		generation: current.number, rules: p.config.Rules, tokenizer: p.tokenizer,
		topics: p.config.Cluster.Topics, registry: p.config.Registry, now: p.config.now, log: p.config.Log,
	}).stages()
	p.setProblem(nil, stages)
	defer p.setProblem(errStarting, nil)

	stagesCtx, stop := context.WithCancel(ctx)
	defer stop()
	running, stagesCtx := errgroup.WithContext(stagesCtx)
	for _, s := range stages {
		running.Go(func() error { return stream.Run(stagesCtx, s.graph, p.streamOptions(s, stop)) })
	}
	select {
	case <-replaced:
		stop()
	case <-stagesCtx.Done():
	}
	err := running.Wait()
	if err == nil {
		return nil
	}
	// A stage may have met the next generation before we heard of it.
	if latest, _, syncErr := p.config.Generations.latest(ctx); syncErr != nil || latest.number > current.number {
		return nil
	}
	return err
}

func (p *Pipeline) streamOptions(s stage, stop func()) stream.Options {
	options := p.config.Stream
	options.TableTopic, options.BeforeBatch = s.table, s.beforeBatch
	// A record without a value is as bad as any other, and gets its dead letter.
	options.Goka = []goka.ProcessorOption{goka.WithNilHandling(goka.NilProcess)}
	options.Observer = p.metrics.observer(s.name, p.config.Cluster.Topics.DeadLetters, func(running bool) { p.setRunning(s.name, running) })
	if p.config.Cluster.Embedded {
		options.Observer.Repeating = func() {
			p.suspect.Store(true)
			stop()
		}
	}
	return options
}

func (p *Pipeline) setProblem(problem error, starting []stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.problem, p.waiting = problem, map[string]bool{}
	for _, s := range starting {
		p.waiting[s.name] = true
	}
}

func (p *Pipeline) setRunning(name string, running bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running {
		delete(p.waiting, name)
	} else {
		p.waiting[name] = true
	}
}

// Ready says why this instance is not counting, if it is not.
func (p *Pipeline) Ready() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.problem == nil && len(p.waiting) > 0 {
		return fmt.Errorf("joining or restoring: %s", strings.Join(slices.Sorted(maps.Keys(p.waiting)), ", "))
	}
	return p.problem
}
