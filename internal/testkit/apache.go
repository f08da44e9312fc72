package testkit

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"hubbub/internal/kafka"
)

//go:embed kafka-pom.xml
var kafkaPOM []byte

var errNoJava = errors.New("a real Kafka needs java (17 or later) and mvn on PATH")

// kafkaClassPath fetches Kafka's jars once per machine.
func kafkaClassPath() (string, error) {
	for _, tool := range []string{"java", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			return "", errNoJava
		}
	}
	dir, err := CacheDir(fmt.Sprintf("kafka-%.6x", sha256.Sum256(kafkaPOM)))
	if err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	libs := filepath.Join(dir, "libs")
	if _, err := os.Stat(libs); err == nil {
		return filepath.Join(libs, "*"), nil
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), kafkaPOM, 0o600); err != nil {
		return "", err
	}
	fetch := exec.Command("mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=fetching")
	fetch.Dir = dir
	if output, err := fetch.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching Kafka's jars: %w\n%s", err, output)
	}
	return filepath.Join(libs, "*"), os.Rename(filepath.Join(dir, "fetching"), libs)
}

// KafkaTool prepares a Java program that has Apache Kafka's jars on its class path.
func KafkaTool(args ...string) (*exec.Cmd, error) {
	classPath, err := kafkaClassPath()
	if err != nil {
		return nil, err
	}
	return exec.Command("java", append([]string{"-XX:TieredStopAtLevel=1", "-cp", classPath}, args...)...), nil
}

// ApacheKafka is one real broker in KRaft mode, on loopback.
type ApacheKafka struct {
	Address  string
	keeper   *exec.Cmd
	lifeline io.Closer
}

const brokerProperties = `node.id=1
process.roles=broker,controller
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.index.size.max.bytes=1048576
`

// The shell ends the broker when its standard input closes, which happens
// however this process ends.
const keepBroker = `dir=$1; shift; java "$@" >"$dir/log" 2>&1 & read -r _; kill -9 $!; wait; rm -rf "$dir"`

// StartApacheKafka starts a broker that lives until Stop or the end of this process.
func StartApacheKafka(jvmOptions ...string) (*ApacheKafka, error) {
	classPath, err := kafkaClassPath()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "hubbub-kafka-")
	if err != nil {
		return nil, err
	}
	broker := &ApacheKafka{Address: FreeAddress()}
	properties := filepath.Join(dir, "server.properties")
	content := fmt.Appendf(nil, brokerProperties, broker.Address, FreeAddress(), filepath.Join(dir, "data"))
	if err := os.WriteFile(properties, content, 0o600); err != nil {
		return nil, err
	}
	format, err := KafkaTool("kafka.tools.StorageTool", "format", "-t", "aHViYnViLXRlc3Qta2Fmaw", "-c", properties)
	if err != nil {
		return nil, err
	}
	if output, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("formatting Kafka's folder: %w\n%s", err, output)
	}

	broker.keeper = exec.Command("sh", slices.Concat(
		[]string{"-c", keepBroker, "sh", dir, "-Xmx1g"}, jvmOptions,
		[]string{"-cp", classPath, "kafka.Kafka", properties})...)
	if broker.lifeline, err = broker.keeper.StdinPipe(); err != nil {
		return nil, err
	}
	if err := broker.keeper.Start(); err != nil {
		return nil, err
	}
	cluster := kafka.Cluster{Brokers: []string{broker.Address}}
	if err := await(func() error { _, err := cluster.Probe(context.Background()); return err }); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		broker.Stop()
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	return broker, nil
}

// Stop ends the broker and deletes its data.
func (b *ApacheKafka) Stop() {
	_ = b.lifeline.Close()
	_ = b.keeper.Wait()
}
