package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"hubbub/internal/topics"
)

type settings = map[string]string

// kafkaStreams is the Java peer under one choice of settings.
type kafkaStreams struct {
	classPath string
	tuned     settings
	warmUp    *input
}

// startingPoint is what an expert would try first; tuning then changes one thing at a time.
var startingPoint = settings{
	"bench.store":                "memory",
	"bench.heap":                 "768m",
	"num.stream.threads":         strconv.Itoa(min(runtime.NumCPU(), partitions)),
	"commit.interval.ms":         "1000",
	"statestore.cache.max.bytes": strconv.Itoa(64 << 20),
	"producer.batch.size":        strconv.Itoa(256 << 10),
	"producer.linger.ms":         "100",
	"consumer.max.poll.records":  "5000",
}

var changes = []settings{
	// The first trial meets a broker that is cold for this kind of traffic, so it is made twice.
	{}, {},
	{"bench.store": "rocksdb"},
	{"num.stream.threads": "1"},
	{"commit.interval.ms": "300"},
	{"commit.interval.ms": "3000"},
	{"statestore.cache.max.bytes": "0"},
	{"bench.heap": "2g"},
	{"producer.batch.size": strconv.Itoa(1 << 20), "consumer.max.poll.records": "20000"},
}

type trial struct {
	Settings          settings `json:"settings"`
	MessagesPerSecond float64  `json:"messages_per_second"`
}

// tuneKafkaStreams keeps each change that makes the peer faster on this machine.
func tuneKafkaStreams(ctx context.Context, l *lab, warmUp *input) (best kafkaStreams, trials []trial, err error) {
	jars, source := filepath.Join(l.Out, "kafkastreams"), filepath.Join("bench", "wordcount", "kafkastreams")
	best = kafkaStreams{jars + string(os.PathListSeparator) + filepath.Join(jars, "*"), startingPoint, warmUp}
	if err := build(ctx, source, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory="+jars); err != nil {
		return best, nil, err
	}
	if err := build(ctx, source, "javac", "-Xlint:all,-path", "-cp", best.classPath, "-d", jars, "WordCount.java"); err != nil {
		return best, nil, err
	}
	share, err := l.load(ctx, l.Messages/4)
	if err != nil {
		return best, nil, err
	}
	fastest := 0.0
	for _, change := range changes {
		candidate := kafkaStreams{best.classPath, maps.Clone(best.tuned), warmUp}
		maps.Copy(candidate.tuned, change)
		measured, err := l.measureBacklog(ctx, candidate, share, false)
		if err != nil {
			return best, nil, err
		}
		// More heap must be clearly faster, or chance would flatter Hubbub's memory.
		margin := 1.0
		if change["bench.heap"] != "" {
			margin = 1.1
		}
		slog.Info("tuning Kafka Streams", "change", change, speed, measured[speed])
		if trials = append(trials, trial{candidate.tuned, measured[speed]}); measured[speed] > fastest*margin {
			best, fastest = candidate, measured[speed]
		}
	}
	return best, trials, nil
}

func (kafkaStreams) wordsTopic(j job) string { return j.prefix + ".words" }

func (k kafkaStreams) prepare(ctx context.Context, j job, in *input) (map[string]table, error) {
	return map[string]table{k.wordsTopic(j): in.simple}, j.cluster.EnsureTopics(ctx,
		topics.Spec{Name: j.prefix + ".text", Retention: time.Hour}, topics.Spec{Name: k.wordsTopic(j), Compacted: true})
}

func (k kafkaStreams) start(ctx context.Context, j job, warm bool) (*running, error) {
	r := &running{}
	command := exec.CommandContext(ctx, "java", "-XX:+UseParallelGC", "-Xmx"+k.tuned["bench.heap"], "-cp", k.classPath, "WordCount")
	orders, err := command.StdinPipe()
	if err != nil {
		return r, err
	}
	pipe, err := command.StdoutPipe()
	if err != nil {
		return r, err
	}
	if err := r.launch(j, command); err != nil {
		return r, err
	}
	states := bufio.NewScanner(pipe)
	if warm {
		if err := k.warm(ctx, j, orders); err != nil {
			return r, err
		}
	}
	if err := k.order(j, orders); err != nil {
		return r, err
	}
	// The warm-up's states come first.
	for warm && states.Scan() {
		warm = states.Text() != "NOT_RUNNING"
	}
	return r, r.awaitRunning(j, states)
}

// warm has the JVM count the warm-up input to its end.
func (k kafkaStreams) warm(ctx context.Context, measured job, orders io.Writer) error {
	j, err := measured.newJob(k.warmUp.topic)
	if err != nil {
		return err
	}
	want, err := k.prepare(ctx, j, k.warmUp)
	if err != nil {
		return err
	}
	if err := k.order(j, orders); err != nil {
		return err
	}
	return j.awaitTables(ctx, want)
}

func (k kafkaStreams) order(j job, orders io.Writer) error {
	all := settings{
		"application.id": j.prefix, "bootstrap.servers": j.cluster.String(), "state.dir": j.stateDir(),
		"bench.input": j.input, "bench.registry": j.registry.URL,
		"processing.guarantee": "exactly_once_v2", "producer.compression.type": "snappy", "producer.max.request.size": "4194304",
		"topic.max.message.bytes": strconv.Itoa(topics.MaxRecordBytes), "topology.optimization": "all",
		// A static member takes over from its killed self at once.
		"main.consumer.group.instance.id": "one",
		// Purging would hide how much it has written.
		"repartition.purge.interval.ms": "86400000",
	}
	maps.Copy(all, k.tuned)
	if j.live {
		all["commit.interval.ms"], all["producer.linger.ms"], all["poll.ms"] = "20", "0", "10"
	}
	var content []byte
	for key, value := range all {
		content = fmt.Appendf(content, "%s=%s\n", key, value)
	}
	path := filepath.Join(j.dir, "streams.properties")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		return err
	}
	_, err := fmt.Fprintln(orders, path)
	return err
}
