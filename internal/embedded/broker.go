// Package embedded runs a Kafka broker inside the process, so that Hubbub needs
// nothing else on a laptop. It is franz-go's kfake with its data on disk.
package embedded

import (
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"hubbub/internal/kafka"
	"hubbub/internal/topics"
)

// Options configure the broker.
type Options struct {
	// Dir holds the broker's data. The caller makes sure that no other process uses it.
	Dir    string
	Listen string
	// Throwaway skips the fsync before each acknowledgement.
	Throwaway bool
	Log       *slog.Logger
}

// Broker is a running embedded broker.
type Broker struct {
	cluster  *kfake.Cluster
	listener *gatedListener
	files    files
	log      *brokerLog
}

// A century, in the units of the settings below.
const (
	neverMilliseconds = "3155760000000"
	neverMinutes      = "52596000"
)

// Start opens the folder and listens.
func Start(options Options) (*Broker, error) {
	b := &Broker{files: files(options.Dir), log: &brokerLog{Logger: options.Log}}
	if err := b.files.restoreBackup(); err != nil {
		return nil, fmt.Errorf("undoing an interrupted compaction in %s: %w", options.Dir, err)
	}
	listener, err := net.Listen("tcp", options.Listen)
	if err != nil {
		return nil, fmt.Errorf("the embedded broker cannot listen: %w; choose another address with --kafka-listen", err)
	}
	b.listener = &gatedListener{Listener: listener}

	settings := []kfake.Opt{
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return b.listener, nil }),
		kfake.ClusterID(kafka.EmbeddedClusterID),
		kfake.DataDir(options.Dir),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.WithLogger(b.log),
		kfake.BrokerConfigs(map[string]string{
			// Its own compaction is not safe against a crash; Housekeep does it instead.
			"log.cleaner.backoff.ms":    neverMilliseconds,
			"log.retention.ms":          "-1",
			"log.segment.bytes":         strconv.Itoa(16 << 20),
			"offsets.retention.minutes": neverMinutes,
			"message.max.bytes":         strconv.Itoa(topics.MaxRecordBytes),
		}),
	}
	if !options.Throwaway {
		settings = append(settings, kfake.SyncWrites())
	}
	if b.cluster, err = kfake.NewCluster(settings...); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("opening the embedded broker's data in %s: %w", options.Dir, err)
	}
	return b, nil
}

// Address is where clients on this machine reach the broker.
func (b *Broker) Address() string { return b.listener.Addr().String() }

// Close saves the broker's state and stops it.
func (b *Broker) Close() { b.cluster.Close() }

// brokerLog watches for a failed rewrite of segments, which kfake only logs.
type brokerLog struct {
	*slog.Logger
	rewriteFailed atomic.Bool
}

func (l *brokerLog) Logf(level kfake.LogLevel, format string, args ...any) {
	if strings.HasPrefix(format, "rebuildSegments") {
		l.rewriteFailed.Store(true)
	}
	if level <= kfake.LogLevelWarn {
		l.Warn("embedded broker: " + fmt.Sprintf(format, args...))
	}
}

// gatedListener can hold back the broker's answers, so that nothing is acknowledged.
type gatedListener struct {
	net.Listener
	gate sync.RWMutex
	// broken makes every answer fail from now on.
	broken atomic.Bool
}

func (l *gatedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return gatedConn{conn, l}, nil
}

type gatedConn struct {
	net.Conn
	listener *gatedListener
}

func (c gatedConn) Write(answer []byte) (int, error) {
	if !c.listener.pass() {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(answer)
}

func (l *gatedListener) pass() bool {
	l.gate.RLock()
	defer l.gate.RUnlock()
	return !l.broken.Load()
}
