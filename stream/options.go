package stream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/lovoo/goka"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Options configure [Run]. Only Kafka is required, and StateDir where the graph has tables.
type Options struct {
	// Kafka says how to reach the cluster: brokers, TLS, SASL, compression.
	Kafka []kgo.Opt
	// StateDir holds the local copies of tables. It may be deleted while Run is not running.
	StateDir string
	// Instance names this process in the group; no two live ones may share it. With
	// a name that outlives a crash, the successor takes over at once. With the
	// default, a random one, it waits for SessionTimeout.
	Instance string
	// SessionTimeout is how long a silent instance keeps its partitions, and how long its open
	// transaction holds readers up: with a SealTopic, a minute if no other instance runs. The default is 10 seconds.
	SessionTimeout time.Duration
	// AtLeastOnce does without transactions: outputs, table writes and offsets are
	// written in this order, so a crash between them repeats all since the last commit.
	AtLeastOnce bool
	// SealTopic names an empty topic, which any number of graphs may share. With it, a
	// transaction stays whole even when its coordinator crashes, for one more request per commit.
	// It needs Kafka 4 and the right to write to the topic, and is ignored without them.
	SealTopic string
	// MaxBatch limits the input records of a batch, whose outputs are held in memory. The default is 4,000.
	MaxBatch int
	// TableTopic replaces goka's name for the group table, "<group>-table".
	TableTopic string
	// BeforeBatch runs before the callbacks of each batch, and its writes commit
	// with theirs. It also gets an empty batch first after every rebalance, and one
	// each second while there is no input. On an error the batch is retried.
	BeforeBatch func(context.Context, *Batch) error
	// Goka takes options such as goka.WithNilHandling. Builders are overridden.
	Goka []goka.ProcessorOption
	// Observer reports progress.
	Observer Observer
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Observer holds optional functions that Run calls, one at a time.
type Observer struct {
	// Running gets true once the assigned partitions are restored, and false when they are given up.
	Running func(bool)
	// Restoring gets the number of offsets that tables have yet to read: as they go, and 0 at the end.
	Restoring func(remaining int64)
	// Committed follows each commit that had input or output.
	Committed func(Commit)
	// Repeating says that outputs or table writes were sent but not committed under
	// AtLeastOnce, and so may happen twice.
	Repeating func()
}

// Commit describes the batches of one commit.
type Commit struct {
	// Inputs and Outputs count records; table writes are outputs.
	Inputs, Outputs int
	// Emitted counts the outputs by topic, without the table writes.
	Emitted map[string]int
	// Took is the time spent in Kafka.
	Took time.Duration
}

const (
	defaultSessionTimeout = 10 * time.Second
	// A transaction that times out is retried, so the limit must leave room for a busy broker.
	minTransactionTimeout = 5 * time.Second
	// Larger batches are no cheaper per record, and only take more memory.
	maxBatchRecords = 4000
	minBatchRecords = 100
	// A fetch grows severalfold when it is decompressed and parsed.
	maxFetchBytes          = 2 << 20
	maxFetchPartitionBytes = 256 << 10
	// fetchPatience is how long a commit waits for input that is known to be there.
	fetchPatience = 200 * time.Millisecond
	idleInterval  = time.Second
	// drainTimeout is how long a stop or a rebalance waits for the callbacks of the open batch.
	drainTimeout = 5 * time.Second
)

func (o Options) complete(graph *goka.GroupGraph) (Options, error) {
	if err := graph.Validate(); err != nil {
		return o, fmt.Errorf("stream: %w", err)
	}
	if len(o.Kafka) == 0 {
		return o, errors.New("stream: Options.Kafka must name the brokers, with kgo.SeedBrokers")
	}
	table := graph.GroupTable()
	if o.StateDir == "" && (table != nil || len(graph.JointTables())+len(graph.LookupTables()) > 0) {
		return o, errors.New("stream: a graph with tables needs Options.StateDir")
	}
	if table != nil {
		o.TableTopic = cmp.Or(o.TableTopic, table.Topic())
	} else if o.TableTopic != "" {
		return o, errors.New("stream: Options.TableTopic is set, but the graph has no Persist edge")
	}
	o.MaxBatch = cmp.Or(max(0, o.MaxBatch), maxBatchRecords)
	o.Instance = cmp.Or(o.Instance, rand.Text())
	o.SessionTimeout = cmp.Or(o.SessionTimeout, defaultSessionTimeout)
	o.Logger = cmp.Or(o.Logger, slog.Default()).With("group", graph.Group())
	if o.Observer.Running == nil {
		o.Observer.Running = func(bool) {}
	}
	if o.Observer.Restoring == nil {
		o.Observer.Restoring = func(int64) {}
	}
	if o.Observer.Committed == nil {
		o.Observer.Committed = func(Commit) {}
	}
	if o.Observer.Repeating == nil {
		o.Observer.Repeating = func() {}
	}
	return o, nil
}
