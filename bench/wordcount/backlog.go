package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
	"hubbub/stream"
)

const runTimeout = 15 * time.Minute

// measureBacklog has an engine work off the input. With recovery, it is then killed and started again.
func (l *lab) measureBacklog(ctx context.Context, e engine, in *input, recovery bool) (figures, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	defer l.tidy(ctx)
	j, err := l.newJob(in.topic)
	if err != nil {
		return nil, err
	}
	want, err := e.prepare(ctx, j, in)
	if err != nil {
		return nil, err
	}
	r, err := e.start(ctx, j, true)
	defer r.kill()
	if err != nil {
		return nil, err
	}
	if err := l.awaitTables(ctx, want); err != nil {
		return nil, fmt.Errorf("%w; see %s", err, j.dir)
	}
	seconds := time.Since(r.began).Seconds()
	cpu, peak, err := r.usage()
	if err != nil {
		return nil, err
	}
	written, err := j.bytesWritten(ctx)
	if err != nil {
		return nil, err
	}
	measured := figures{
		"messages": float64(in.messages), "seconds": seconds, speed: float64(in.messages) / seconds,
		"cpu_seconds": cpu - r.cpuBefore, memory: float64(peak) / (1 << 20), "written_mib": float64(written) / (1 << 20),
	}
	if recovery {
		err = j.measureRecovery(ctx, e, in, r, measured)
	}
	return measured, err
}

// measureRecovery takes the time from a start after SIGKILL to the count of a new message.
func (j job) measureRecovery(ctx context.Context, e engine, in *input, killed *running, measured figures) error {
	killed.kill()
	// The probe stays in the input, so every later run must count it too.
	probe := j.newProbe()
	in.simple[probe.Text]++
	in.chat[probe.Text]++
	in.rooms[schemas.RoomWord{RoomID: probe.RoomID, Word: probe.Text}.Key()]++
	probe.SentAt = time.Unix(1, 0)
	took, r, err := j.startUntilCounted(ctx, e, probe)
	r.kill()
	measured["recovery_seconds"] = took.Seconds()
	return err
}

// awaitTables returns when a reader of committed records holds exactly these tables.
func (l *lab) awaitTables(ctx context.Context, want map[string]table) error {
	got, wrong := map[string]table{}, 0
	for topic, counts := range want {
		got[topic], wrong = make(table, len(counts)), wrong+len(counts)
	}
	err := l.watch(ctx, slices.Collect(maps.Keys(want)), func(records []*kgo.Record) bool {
		for _, record := range records {
			count, _ := schemas.DecodeCount(record.Value)
			right, before := want[record.Topic][string(record.Key)], got[record.Topic][string(record.Key)]
			got[record.Topic][string(record.Key)] = count
			if before == right && count != right {
				wrong++
			} else if before != right && count == right {
				wrong--
			}
		}
		return wrong == 0
	})
	if err != nil {
		return fmt.Errorf("%d counts are wrong: %w", wrong, err)
	}
	return nil
}

// watch passes the topics' committed records to done until it returns true.
func (l *lab) watch(ctx context.Context, topics []string, done func([]*kgo.Record) bool) error {
	watching, finish := context.WithCancel(ctx)
	defer finish()
	tail, err := stream.NewTail(stream.TailOptions{Kafka: l.cluster.Options(), Topics: topics, Apply: func(records []*kgo.Record) {
		if done(records) {
			finish()
		}
	}})
	if err != nil {
		return err
	}
	_ = tail.Run(watching)
	return ctx.Err()
}
