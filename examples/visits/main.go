// Command visits runs a graph of its own on package stream: it counts each page's visits, exactly once.
// It imports only what any other module can.
//
//	go run ./examples/visits [BROKER]
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"hubbub/stream"
)

var (
	// A visit's key is the page, and its value the browser.
	visits = stream.Topic[string]{Name: "visits", Codec: stream.String()}
	totals = stream.Table[int64]{Codec: stream.Int64()}

	graph = goka.DefineGroup("visit-counter", totals.Persist(), visits.Input(func(ctx goka.Context, _ string) {
		total, _ := totals.Get(ctx)
		totals.Set(ctx, total+1)
	}))
)

func main() {
	brokers := os.Args[1:]
	if len(brokers) == 0 {
		inMemory := kfake.MustCluster(kfake.NumBrokers(1))
		defer inMemory.Close()
		brokers = inMemory.ListenAddrs()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := run(ctx, brokers, func(page string, total int64) { fmt.Println(page, total) })
	if err != nil {
		log.Print(err)
	}
}

func run(ctx context.Context, brokers []string, show func(page string, total int64)) error {
	kafka := []kgo.Opt{kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(100 * time.Millisecond)}
	client, err := kgo.NewClient(kafka...)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, err := kadm.NewClient(client).CreateTopic(ctx, 4, -1, nil, visits.Name); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	state, err := os.MkdirTemp("", "visits-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)

	results, err := stream.NewTail(stream.TailOptions{Kafka: kafka, Topics: []string{graph.GroupTable().Topic()}, Apply: func(records []*kgo.Record) {
		for _, record := range records {
			total, _ := totals.Codec.Decode(record.Value)
			show(string(record.Key), total)
		}
	}})
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return stream.Run(ctx, graph, stream.Options{Kafka: kafka, StateDir: state}) })
	tasks.Go(func() error { return results.Run(ctx) })
	for n, tick := 0, time.Tick(300*time.Millisecond); ctx.Err() == nil; n++ {
		page := []string{"/", "/docs", "/"}[n%3]
		client.Produce(ctx, &kgo.Record{Topic: visits.Name, Key: []byte(page), Value: []byte("firefox")}, nil)
		<-tick
	}
	return tasks.Wait()
}
