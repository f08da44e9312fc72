package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/schemas"
)

const (
	liveRate = 1000
	// The first seconds let a JVM compile its hot paths, and are not measured.
	liveWarmUp, liveMeasured = 6 * liveRate, 6 * liveRate
	probeEvery               = 10
	probePrefix              = "zzprobe"
)

// newProbe gives a message of one word that has never been said.
func (l *lab) newProbe() schemas.Message {
	return schemas.Message{RoomID: "probes", Text: l.newName(probePrefix) + "x", Origin: schemas.OriginImport}
}

func (j job) send(ctx context.Context, message schemas.Message, acknowledged func(*kgo.Record, error)) error {
	j.names++
	record, err := j.record(j.input, -j.names, message)
	if err == nil {
		j.client.Produce(ctx, record, acknowledged)
	}
	return err
}

// startUntilCounted takes the time from the start of a cold process to the probe's count.
func (j job) startUntilCounted(ctx context.Context, e engine, probe schemas.Message) (time.Duration, *running, error) {
	var failure kgo.FirstErrPromise
	if err := j.send(ctx, probe, failure.Promise()); err != nil {
		return 0, &running{}, err
	}
	if err := failure.Err(); err != nil {
		return 0, &running{}, err
	}
	began := time.Now()
	r, err := e.start(ctx, j, false)
	if err == nil {
		err = j.watch(ctx, []string{e.wordsTopic(j)}, func(records []*kgo.Record) bool {
			return slices.ContainsFunc(records, func(r *kgo.Record) bool { return string(r.Key) == probe.Text })
		})
	}
	return time.Since(began), r, err
}

// measureLive starts an engine on empty topics, and feeds it at a steady rate.
func (l *lab) measureLive(ctx context.Context, e engine, measured figures) error {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	defer l.tidy(ctx)
	empty, err := l.load(ctx, 0)
	if err != nil {
		return err
	}
	j, err := l.newJob(empty.topic)
	if err != nil {
		return err
	}
	j.live = true
	if _, err := e.prepare(ctx, j, empty); err != nil {
		return err
	}
	took, r, err := j.startUntilCounted(ctx, e, l.newProbe())
	defer r.kill()
	if err != nil {
		return err
	}
	measured["startup_seconds"] = took.Seconds()

	var sentAt sync.Map
	committed, framed := &stopwatch{sentAt: &sentAt}, &stopwatch{sentAt: &sentAt}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return j.feed(ctx, &sentAt) })
	tasks.Go(func() error {
		return j.watch(ctx, []string{e.wordsTopic(j)}, func(records []*kgo.Record) bool {
			for _, record := range records {
				committed.saw(string(record.Key))
			}
			return committed.done()
		})
	})
	if r.url != "" {
		tasks.Go(func() error { return watchSocket(ctx, r.url, framed) })
	}
	if err := tasks.Wait(); err != nil {
		return fmt.Errorf("%w; see %s", err, j.dir)
	}
	committed.report("latency", measured)
	framed.report("frame_latency", measured)
	return nil
}

func (j job) feed(ctx context.Context, sentAt *sync.Map) error {
	var failure kgo.FirstErrPromise
	began := time.Now()
	for n := range liveWarmUp + liveMeasured {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / liveRate)))
		message := j.chat[n%len(j.chat)]
		if n >= liveWarmUp && n%probeEvery == 0 {
			message = j.newProbe()
			sentAt.Store(message.Text, time.Now())
		}
		message.Origin, message.SentAt, message.UpdatedAt = schemas.OriginLive, time.Now(), time.Now()
		if err := j.send(ctx, message, failure.Promise()); err != nil {
			return err
		}
	}
	return failure.Err()
}

func watchSocket(ctx context.Context, url string, framed *stopwatch) error {
	socket, response, err := websocket.DefaultDialer.DialContext(ctx, url, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	for !framed.done() {
		var frame []struct{ Word string }
		if err := socket.ReadJSON(&frame); err != nil {
			return err
		}
		for _, entry := range frame {
			framed.saw(entry.Word)
		}
	}
	return nil
}

// stopwatch times each probe's way to one observer.
type stopwatch struct {
	sentAt       *sync.Map
	milliseconds []float64
}

func (s *stopwatch) saw(word string) {
	if !strings.HasPrefix(word, probePrefix) {
		return
	}
	if sent, found := s.sentAt.Load(word); found {
		s.milliseconds = append(s.milliseconds, time.Since(sent.(time.Time)).Seconds()*1000)
	}
}

func (s *stopwatch) done() bool { return len(s.milliseconds) >= liveMeasured/probeEvery }

func (s *stopwatch) report(name string, measured figures) {
	if slices.Sort(s.milliseconds); len(s.milliseconds) == 0 {
		return
	}
	for _, percent := range []float64{50, 99} {
		rank := int(math.Ceil(percent / 100 * float64(len(s.milliseconds))))
		measured[fmt.Sprintf("%s_p%.0f_ms", name, percent)] = s.milliseconds[rank-1]
	}
}
