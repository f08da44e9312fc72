package connectors

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// statusPause bounds how often statuses are written, however fast a source's troubles change.
const statusPause = 200 * time.Millisecond

// The worker makes what runs here agree with the definitions and the slots held.
type worker struct {
	*Runtime
	started   atomic.Bool
	statusDue chan struct{}
	// reconciling is held while sources stop; mu is never held for long.
	reconciling sync.Mutex

	mu    sync.Mutex
	slots map[int32]bool
	jobs  map[string]*job
}

func newWorker(r *Runtime) *worker {
	return &worker{Runtime: r, statusDue: make(chan struct{}, 1), slots: map[int32]bool{}, jobs: map[string]*job{}}
}

func (w *worker) run(ctx context.Context) error {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w.started.Store(true)
	helpers.Go(func() { w.publishStatuses(ctx) })
	helpers.Go(func() {
		for ctx.Err() == nil {
			changed := w.store.definitions.nextChange()
			w.reconcile(ctx)
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	return w.participate(ctx)
}

// hold returns only when the connectors of slots that are given up have stopped.
func (w *worker) hold(ctx context.Context, slots []int32, held bool) {
	w.mu.Lock()
	for _, slot := range slots {
		w.slots[slot] = held
	}
	w.mu.Unlock()
	w.reconcile(ctx)
}

func (w *worker) snapshot() (jobs map[string]*job, slots map[int32]bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.jobs), maps.Clone(w.slots)
}

// reconcile stops everything once ctx has ended.
func (w *worker) reconcile(ctx context.Context) {
	w.reconciling.Lock()
	defer w.reconciling.Unlock()
	jobs, slots := w.snapshot()
	wanted := w.store.definitions.all()
	maps.DeleteFunc(wanted, func(_ string, d definition) bool { return ctx.Err() != nil || !slots[d.Slot] })

	var stopping sync.WaitGroup
	for name, j := range jobs {
		if d, ok := wanted[name]; !ok || d.Run != j.definition.Run {
			stopping.Go(j.stop)
			delete(jobs, name)
		}
	}
	stopping.Wait()
	for name, d := range wanted {
		if jobs[name] == nil {
			jobs[name] = w.startJob(ctx, name, d)
		}
		jobs[name].report.keepTopicsOf(d.TopicsEpoch)
	}
	w.mu.Lock()
	w.jobs = jobs
	w.mu.Unlock()
	w.statusChanged()
}

func (w *worker) statusChanged() {
	select {
	case w.statusDue <- struct{}{}:
	default:
	}
}

// publishStatuses also looks after every write by others, and so corrects a late
// report from an instance that has lost the connector.
func (w *worker) publishStatuses(ctx context.Context) {
	for sleep(ctx, statusPause) {
		overwritten := w.store.statuses.nextChange()
		if records := w.staleStatuses(); len(records) > 0 {
			err := produce(ctx, w.store.client, records)
			if err == nil {
				err = w.store.statuses.Sync(ctx)
			}
			if err != nil && sleep(ctx, retryPause) {
				w.log.Warn("cannot write the connectors' status; retrying", "error", err)
			}
			continue
		}
		select {
		case <-w.statusDue:
		case <-overwritten:
		case <-ctx.Done():
		}
	}
}

func (w *worker) staleStatuses() []*kgo.Record {
	var records []*kgo.Record
	write := func(name string, value []byte) {
		records = append(records, &kgo.Record{Topic: w.options.Cluster.Topics.ConnectorStatus, Key: []byte(name), Value: value})
	}
	jobs, _ := w.snapshot()
	stored := w.store.statuses.all()
	for name, j := range jobs {
		if now := j.status(); !reflect.DeepEqual(now, stored[name]) {
			value, _ := json.Marshal(now) // it holds only strings
			write(name, value)
		}
	}
	for name, s := range stored {
		if _, defined := w.store.definitions.get(name); !defined && jobs[name] == nil && s.Worker == w.options.Instance {
			write(name, nil)
		}
	}
	return records
}
