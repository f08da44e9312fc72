// Command outbox measures the relay beside Watermill's SQL forwarder, on one PostgreSQL and one Apache Kafka.
package main

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/alecthomas/kong"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/internal/kafka"
	"hubbub/internal/mailbox/dburl"
	"hubbub/internal/testkit"
	"hubbub/internal/topics"
	"hubbub/stream"
)

const (
	rowsPerTransaction = 100
	liveRate           = 100
	liveRows           = 10 * liveRate
)

// engine is one way from a table to a topic.
type engine interface {
	prepare(context.Context, job) error
	add(ctx context.Context, j job, tx *sql.Tx, payloads [][]byte) error
	forward(context.Context, job) error
}

// job is a database and a topic of one run's own.
type job struct {
	db      *sql.DB
	cluster *kafka.Cluster
}

type benchmark struct {
	Rows     int `help:"Rows of Hubbub's backlog." default:"200000"`
	PeerRows int `help:"Rows of Watermill's backlog." default:"20000"`
	Runs     int `help:"Runs of each." default:"3"`

	postgres *testkit.Postgres
	broker   *testkit.ApacheKafka
	jobs     int
}

func main() {
	var b benchmark
	command := kong.Parse(&b)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command.FatalIfErrorf(b.run(ctx))
}

func (b *benchmark) run(ctx context.Context) (err error) {
	if b.postgres, err = testkit.StartPostgres(); err != nil {
		return err
	}
	defer b.postgres.Stop()
	if b.broker, err = testkit.StartApacheKafka(); err != nil {
		return err
	}
	defer b.broker.Stop()

	var ours, theirs []float64
	// The first round warms the broker up.
	for round := range b.Runs + 1 {
		relay, err := b.drain(ctx, hubbub{}, b.Rows)
		if err != nil {
			return err
		}
		peer, err := b.drain(ctx, watermillPeer{}, b.PeerRows)
		if err != nil {
			return err
		}
		if round > 0 {
			ours, theirs = append(ours, relay), append(theirs, peer)
		}
	}
	ratio := report("hubbub", ours) / report("watermill", theirs)
	fmt.Printf("ratio: %.1f\n", ratio)
	return b.measureLatency(ctx, hubbub{})
}

func report(name string, rates []float64) (median float64) {
	slices.Sort(rates)
	median = rates[len(rates)/2]
	fmt.Printf("%s: %.0f rows/s (%.0f to %.0f)\n", name, median, rates[0], rates[len(rates)-1])
	return median
}

func (b *benchmark) newJob(ctx context.Context, e engine) (j job, err error) {
	b.jobs++
	j.cluster = &kafka.Cluster{Brokers: []string{b.broker.Address}, Topics: topics.WithPrefix(fmt.Sprint("run", b.jobs)), Partitions: 4}
	url, err := b.postgres.CreateDatabase(ctx)
	if err != nil {
		return j, err
	}
	if j.db, err = dburl.Open(url); err != nil {
		return j, err
	}
	events, seals := topics.Spec{Name: j.cluster.Topics.Events, Retention: time.Hour}, topics.Spec{Name: j.cluster.Topics.Seals, Retention: time.Hour}
	if err := j.cluster.EnsureTopics(ctx, events, seals); err != nil {
		return j, err
	}
	return j, e.prepare(ctx, j)
}

// payload is some 200 bytes, and is known again in Kafka by its number.
func payload(n int) []byte { return fmt.Appendf(nil, `{"n": %d, "note": "%0170d"}`, n, n) }

func (j job) commit(ctx context.Context, e engine, from, to int) error {
	tx, err := j.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var payloads [][]byte
	for n := from; n < to; n++ {
		payloads = append(payloads, payload(n))
	}
	if err := e.add(ctx, j, tx, payloads); err != nil {
		return err
	}
	return tx.Commit()
}

// deliver runs the engine until a reader of committed records has seen each of the rows.
func (j job) deliver(ctx context.Context, e engine, rows int, seen func(n int)) error {
	running, done := context.WithCancel(ctx)
	defer done()
	arrived := map[int]bool{}
	tail, err := stream.NewTail(stream.TailOptions{Kafka: j.cluster.Options(), Topics: []string{j.cluster.Topics.Events}, Apply: func(records []*kgo.Record) {
		for _, record := range records {
			number, _, _ := bytes.Cut(bytes.TrimPrefix(record.Value, []byte(`{"n": `)), []byte(","))
			if n, err := strconv.Atoi(string(number)); err == nil && !arrived[n] {
				arrived[n] = true
				seen(n)
			}
		}
		if len(arrived) == rows {
			done()
		}
	}})
	if err != nil {
		return err
	}
	tasks, running := errgroup.WithContext(running)
	tasks.Go(func() error { return tail.Run(running) })
	tasks.Go(func() error { return e.forward(running, j) })
	return cmp.Or(tasks.Wait(), ctx.Err())
}

func (b *benchmark) drain(ctx context.Context, e engine, rows int) (perSecond float64, err error) {
	j, err := b.newJob(ctx, e)
	if err != nil {
		return 0, err
	}
	defer j.db.Close()
	for n := 0; n < rows; n += rowsPerTransaction {
		if err := j.commit(ctx, e, n, min(rows, n+rowsPerTransaction)); err != nil {
			return 0, err
		}
	}
	if _, err := j.db.ExecContext(ctx, "ANALYZE"); err != nil {
		return 0, err
	}
	began, ended := time.Now(), time.Now()
	err = j.deliver(ctx, e, rows, func(int) { ended = time.Now() })
	return float64(rows) / ended.Sub(began).Seconds(), err
}

// measureLatency starts each row's clock before its transaction. The first second's rows meet a relay that is starting.
func (b *benchmark) measureLatency(ctx context.Context, e engine) error {
	j, err := b.newJob(ctx, e)
	if err != nil {
		return err
	}
	defer j.db.Close()
	var began sync.Map
	var took []time.Duration
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return j.deliver(ctx, e, liveRate+liveRows, func(n int) {
			if at, _ := began.Load(n); n >= liveRate {
				took = append(took, time.Since(at.(time.Time)))
			}
		})
	})
	tasks.Go(func() (err error) {
		for n, tick := 0, time.Tick(time.Second/liveRate); n < liveRate+liveRows && err == nil; n++ {
			<-tick
			began.Store(n, time.Now())
			err = j.commit(ctx, e, n, n+1)
		}
		return err
	})
	if err := tasks.Wait(); err != nil {
		return err
	}
	slices.Sort(took)
	fmt.Printf("hubbub at %d rows/s: p50 %s, p99 %s\n", liveRate, took[len(took)/2].Round(time.Millisecond), took[len(took)*99/100].Round(time.Millisecond))
	return nil
}
