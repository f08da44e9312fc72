package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/importer"
	"hubbub/internal/kafka"
	"hubbub/internal/registry"
	"hubbub/internal/testkit"
	"hubbub/internal/topics"
	"hubbub/schemas"
)

// Every topic of every engine has this many partitions, and snappy compression.
const partitions = 4

// lab is the broker, the registry and the chat that all engines share.
type lab struct {
	flags
	broker   *testkit.ApacheKafka
	cluster  *kafka.Cluster
	client   *kgo.Client
	admin    *kadm.Client
	registry *httptest.Server
	encoder  *schemas.Encoder
	chat     []schemas.Message
	names    int

	stop    func()
	running sync.WaitGroup
}

func openLab(ctx context.Context, f flags) (l *lab, err error) {
	l = &lab{flags: f}
	_, err = importer.Read(ctx, importer.Options{Files: []string{f.Input}}, func(m schemas.Message) error {
		// The peers would count these, as they know nothing of kinds of message.
		if m.Type == "" && !m.Deleted {
			l.chat = append(l.chat, m)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(l.chat) == 0 {
		return nil, fmt.Errorf("%s holds no messages", f.Input)
	}
	if err := os.MkdirAll(f.Out, 0o750); err != nil {
		return nil, err
	}
	brokers, err := testkit.StartApacheCluster(1, func(b *testkit.ApacheKafka) {
		// Compaction would hide how much an engine has written.
		b.Properties["log.cleaner.backoff.ms"] = "86400000"
		b.Properties["log.segment.delete.delay.ms"] = "0"
	})
	if err != nil {
		return nil, err
	}
	l.broker = brokers[0]
	l.cluster = &kafka.Cluster{Brokers: []string{l.broker.Address}, Topics: topics.WithPrefix("lab"), Partitions: partitions}
	if l.client, err = l.cluster.Client(kgo.ProducerLinger(0)); err != nil {
		return nil, err
	}
	l.admin = kadm.NewClient(l.client)
	return l, l.startRegistry(ctx)
}

func (l *lab) startRegistry(ctx context.Context) error {
	if err := l.cluster.EnsureTopics(ctx, topics.Spec{Name: l.cluster.Topics.Schemas, Compacted: true, Ordered: true}); err != nil {
		return err
	}
	server, err := registry.New(l.cluster, slog.Default())
	if err != nil {
		return err
	}
	ctx, l.stop = context.WithCancel(ctx)
	l.running.Go(func() { _ = server.Run(ctx) })
	mux := http.NewServeMux()
	server.Mount(mux)
	l.registry = httptest.NewServer(mux)
	l.encoder, err = schemas.NewRegistry(l.registry.URL).Encoder(ctx, l.cluster.Topics.Messages)
	return err
}

func (l *lab) close() {
	l.stop()
	l.running.Wait()
	l.registry.Close()
	l.client.Close()
	l.broker.Stop()
}

func (l *lab) newName(kind string) string {
	l.names++
	return fmt.Sprint(kind, l.names)
}

// job is one engine's work on one input, under names of its own.
type job struct {
	*lab
	prefix, dir, input string
	// live asks for an engine's settings for latency, where it has such.
	live bool
}

func (l *lab) newJob(input string) (job, error) {
	j := job{lab: l, prefix: l.newName("run"), input: input}
	j.dir = filepath.Join(l.Out, "runs", j.prefix)
	if err := os.RemoveAll(j.dir); err != nil {
		return j, err
	}
	return j, os.MkdirAll(j.dir, 0o750)
}

func (j job) stateDir() string { return filepath.Join(j.dir, "state") }

func (j job) topics(ctx context.Context) ([]string, error) {
	all, err := j.admin.ListTopics(ctx)
	return slices.DeleteFunc(all.Names(), func(name string) bool {
		return !strings.HasPrefix(name, j.prefix+".") && !strings.HasPrefix(name, j.prefix+"-")
	}), err
}

func (j job) bytesWritten(ctx context.Context) (total int64, err error) {
	names, err := j.topics(ctx)
	if err != nil {
		return 0, err
	}
	dirs, err := j.admin.DescribeAllLogDirs(ctx, nil)
	dirs.Each(func(dir kadm.DescribedLogDir) {
		dir.Topics.Each(func(p kadm.DescribedLogDirPartition) {
			if slices.Contains(names, p.Topic) {
				total += p.Size
			}
		})
	})
	return total, err
}

// tidy deletes all that the jobs have written but their logs, and lets the broker finish that.
func (l *lab) tidy(ctx context.Context) {
	all, _ := l.admin.ListTopics(ctx)
	_, _ = l.admin.DeleteTopics(ctx, slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, "run") })...)
	states, _ := filepath.Glob(filepath.Join(l.Out, "runs", "*", "state"))
	for _, dir := range states {
		_ = os.RemoveAll(dir)
	}
	time.Sleep(time.Second)
}
