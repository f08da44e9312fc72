package processors

import (
	"context"
	"slices"
	"time"

	"hubbub/internal/health"
	"hubbub/stream"
)

const drainPollInterval = 50 * time.Millisecond

// Backlog says how much one stage has left to do, on whichever instances it runs.
type Backlog struct {
	Stage string
	Ask   health.Backlog
}

// Backlogs lists the stages, upstream first. Asked in this order, they are all 0
// only if everything that was acknowledged before is in the count topics.
func (g *Generations) Backlogs() []Backlog {
	var backlogs []Backlog
	for _, s := range describeStages(g.cluster.Topics) {
		backlogs = append(backlogs, Backlog{s.name, func(ctx context.Context) (int64, *int64, error) { return g.lag(ctx, s) }})
	}
	return backlogs
}

func (g *Generations) lag(ctx context.Context, s stage) (lag int64, passed *int64, err error) {
	current, _, err := g.latest(ctx)
	if err != nil {
		return 0, nil, err
	}
	passed = new(int64)
	for _, topic := range s.inputs() {
		positions, err := g.positions(ctx, s, topic)
		if err != nil {
			return 0, nil, err
		}
		for _, position := range positions {
			lag, *passed = lag+position.Lag(), *passed+max(0, position.Committed)
			if !s.hasEntered(position, current) {
				lag++
			}
		}
	}
	return lag, passed, nil
}

// MatchBacklog counts the events that no instance has matched. Unless expected,
// a matcher that has never run is taken for one that never will.
func (g *Generations) MatchBacklog(expected bool) Backlog {
	return Backlog{matchName, func(ctx context.Context) (lag int64, passed *int64, err error) {
		names := g.cluster.Topics
		positions, err := stream.Positions(ctx, g.client, names.Group(matchName), names.Events)
		if !expected && !slices.ContainsFunc(positions, func(p stream.Position) bool { return p.Committed >= 0 }) {
			return 0, nil, err
		}
		passed = new(int64)
		for _, position := range positions {
			lag, *passed = lag+position.Lag(), *passed+max(0, position.Committed)
		}
		return lag, passed, err
	}}
}

func (g *Generations) positions(ctx context.Context, s stage, topic string) ([]stream.Position, error) {
	return stream.Positions(ctx, g.client, string(s.graph.Group()), topic)
}

// hasEntered tells whether a partition has finished its part of a recount.
func (s stage) hasEntered(position stream.Position, current generation) bool {
	return s.table == "" || position.Note == sweepNote{generation: current.number}.String()
}

// Drain waits until what has been acknowledged so far, and any recount, is in the
// count topics. Unlike waiting for no lag, that ends while input keeps coming.
func (g *Generations) Drain(ctx context.Context) error {
	for {
		current, replaced, err := g.latest(ctx)
		if err != nil {
			return err
		}
		if err := g.drainGeneration(ctx, current, replaced); err != nil {
			return err
		}
		select {
		case <-replaced:
		default:
			return nil
		}
	}
}

func (g *Generations) drainGeneration(ctx context.Context, current generation, replaced <-chan struct{}) error {
	for _, s := range describeStages(g.cluster.Topics) {
		for _, topic := range s.inputs() {
			var goals []stream.Position
			for {
				positions, err := g.positions(ctx, s, topic)
				if err != nil {
					return err
				}
				if goals == nil {
					goals = positions
				}
				if s.hasReached(positions, goals, current) {
					break
				}
				select {
				case <-time.After(drainPollInterval):
				case <-replaced:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
	}
	return nil
}

func (s stage) hasReached(positions, goals []stream.Position, current generation) bool {
	for id, goal := range goals {
		position := positions[id]
		if position.End = goal.End; position.Lag() > 0 || !s.hasEntered(position, current) {
			return false
		}
	}
	return true
}

// lostTrack tells whether there are messages, but a stage has no offset or its
// input has been deleted before it was read.
func (g *Generations) lostTrack(ctx context.Context) (bool, error) {
	stages := describeStages(g.cluster.Topics)
	stored, err := g.positions(ctx, stages[0], g.cluster.Topics.MessageTable)
	if err != nil || !slices.ContainsFunc(stored, func(p stream.Position) bool { return p.End > 0 }) {
		return false, err
	}
	for _, s := range stages {
		positions, err := g.positions(ctx, s, s.inputs()[0])
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(positions, func(p stream.Position) bool { return p.Committed < p.Start }) {
			return true, nil
		}
	}
	return false, nil
}
