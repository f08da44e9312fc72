//go:build system

package systemtest

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lovoo/goka"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/testkit"
	"hubbub/internal/topics"
	"hubbub/stream"
)

var (
	brokerCrashes = flag.Int("crashes", 0, "how often TestBrokerCrashes kills a broker")
	unsealed      = flag.Bool("unsealed", false, "run TestBrokerCrashes without seals, which should fail it")
)

// relayRace passes 1, 2, 3… for each key through graphs that commit all the time. A
// number out of turn, in a table or in the last topic, shows a torn transaction at once.
type relayRace struct {
	*cluster
	t       *testing.T
	clients []kgo.Opt
	running sync.WaitGroup

	commits, sent, arrived atomic.Int64
	// restarts holds what stops each instance's present run.
	restarts []*atomic.Pointer[context.CancelFunc]
}

func numbers(topic string) stream.Topic[int64] {
	return stream.Topic[int64]{Name: topic, Codec: stream.Int64()}
}

func (r *relayRace) runInstance(from, to, instance string) {
	last := stream.Table[int64]{Codec: stream.Int64()}
	graph := goka.DefineGroup(goka.Group(from), last.Persist(), numbers(to).Output(), numbers(from).Input(func(ctx goka.Context, n int64) {
		before, _ := last.Get(ctx)
		assert.Equal(r.t, before+1, n, "key %s at offset %d of %s", ctx.Key(), ctx.Offset(), from)
		last.Set(ctx, n)
		numbers(to).Emit(ctx, ctx.Key(), n)
	}))
	options := stream.Options{
		Kafka: r.clients, StateDir: r.t.TempDir(), SessionTimeout: fleetSessionTimeout, MaxBatch: 100,
		Logger: slog.New(slog.DiscardHandler), Observer: stream.Observer{Committed: func(stream.Commit) { r.commits.Add(1) }},
	}
	if !*unsealed {
		options.SealTopic = r.kafka.Topics.Seals
	}
	restart := new(atomic.Pointer[context.CancelFunc])
	r.restarts = append(r.restarts, restart)
	r.running.Go(func() {
		for run := 0; r.t.Context().Err() == nil; run++ {
			ctx, stop := context.WithCancel(r.t.Context())
			restart.Store(&stop)
			// Every other run has a new name, so others must end what the last one left open.
			options.Instance = fmt.Sprint(instance, run/2)
			assert.NoError(r.t, stream.Run(ctx, graph, options))
		}
	})
}

func (r *relayRace) watch(topic string) {
	last := map[string]int64{}
	tail, err := stream.NewTail(stream.TailOptions{Kafka: r.clients, Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler), Apply: func(records []*kgo.Record) {
		for _, record := range records {
			n, _ := stream.Int64().Decode(record.Value)
			assert.Equal(r.t, last[string(record.Key)]+1, n, "key %s at offset %d of %s", record.Key, record.Offset, topic)
			last[string(record.Key)] = n
			r.arrived.Add(1)
		}
	}})
	require.NoError(r.t, err)
	r.running.Go(func() { _ = tail.Run(r.t.Context()) })
}

func (r *relayRace) feed(topic string) (stop func()) {
	client, n := r.kafka.NewClient(r.t), int64(0)
	return repeat(r.t, 25*time.Millisecond, func() error {
		n++
		value, err := stream.Int64().Encode(n)
		for key := range 20 {
			r.sent.Add(1)
			client.Produce(context.Background(), &kgo.Record{Topic: topic, Key: []byte(strconv.Itoa(key)), Value: value}, nil)
		}
		return err
	})
}

// awaitWork lets a fault hit commits that are under way.
func (r *relayRace) awaitWork() {
	goal := r.commits.Load() + 25
	for deadline := time.Now().Add(testkit.Patience); r.commits.Load() < goal && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(rand.N(time.Second))
}

// moveLeaders hands on a quarter of the partitions, coordinators too. While a broker is down, that fails in part.
func (r *relayRace) moveLeaders(admin *kadm.Client) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Second)
	defer cancel()
	metadata, _ := admin.Metadata(ctx)
	var order kadm.AlterPartitionAssignmentsReq
	var moved kadm.TopicsSet
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if rand.N(4) == 0 && len(p.Replicas) == len(r.brokers) {
			order.Assign(p.Topic, p.Partition, append(p.Replicas[1:], p.Replicas[0]))
			moved.Add(p.Topic, p.Partition)
		}
	})
	_, _ = admin.AlterPartitionAssignments(ctx, order)
	_, _ = admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, moved)
}

// aCoordinator gives a broker that coordinates transactions.
func (r *relayRace) aCoordinator(admin *kadm.Client) *testkit.ApacheKafka {
	var found kadm.FindCoordinatorResponse
	testkit.Eventually(r.t, func() error {
		found = admin.FindTxnCoordinators(r.t.Context(), strconv.Itoa(rand.Int())).Sorted()[0]
		return found.Err
	})
	return r.brokers[found.NodeID-1]
}

func TestBrokerCrashes(t *testing.T) {
	if *brokerCrashes == 0 {
		t.Skip("make crashes runs this")
	}
	// With this time-out, Kafka's default, a broker is back before it has been replaced.
	r := &relayRace{cluster: startCluster(t, 3, 9*time.Second), t: t}
	r.clients = []kgo.Opt{
		kgo.SeedBrokers(r.proxied...), kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
	}
	legs := []string{"first", "second", "last"}
	for _, topic := range legs {
		require.NoError(t, r.kafka.EnsureTopics(t.Context(), topics.Spec{Name: topic, Retention: 24 * time.Hour}))
	}
	for _, instance := range []string{"a", "b", "c"} {
		r.runInstance(legs[0], legs[1], instance)
		r.runInstance(legs[1], legs[2], instance)
	}
	r.watch(legs[2])
	t.Cleanup(r.running.Wait)
	stopFeeding, admin := r.feed(legs[0]), kadm.NewClient(r.kafka.NewClient(t))

	for crash := 1; crash <= *brokerCrashes && !t.Failed(); crash++ {
		r.awaitWork()
		r.moveLeaders(admin)
		r.awaitWork()
		broker := r.aCoordinator(admin)
		broker.Kill()
		var meanwhile sync.WaitGroup
		meanwhile.Go(func() {
			time.Sleep(rand.N(4 * time.Second))
			(*r.restarts[rand.N(len(r.restarts))].Load())()
		})
		require.NoError(t, broker.Start())
		meanwhile.Wait()
		r.awaitBrokers(t)
		t.Logf("%d crashes, %d commits", crash, r.commits.Load())
	}
	stopFeeding()
	require.False(t, t.Failed())
	assert.Eventually(t, func() bool { return r.arrived.Load() == r.sent.Load() }, testkit.Patience, time.Second)
	t.Logf("%d of %d records arrived", r.arrived.Load(), r.sent.Load())
}
