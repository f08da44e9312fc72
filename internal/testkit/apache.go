package testkit

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"hubbub/internal/kafka"
)

// QuickJVM suits short tests: the quick compiler leaves more of the machine to them.
var QuickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// ApacheKafka is one real broker in KRaft mode, on loopback.
type ApacheKafka struct {
	// Address is the listener PLAINTEXT, which the brokers use among themselves too.
	Address string
	// Properties and JVMOptions may be changed before the first start.
	Properties map[string]string
	JVMOptions []string

	dir      string
	keeper   *exec.Cmd
	lifeline io.Writer
}

// StartApacheKafka starts a broker that lives until Stop or the end of this process.
func StartApacheKafka(jvmOptions ...string) (*ApacheKafka, error) {
	brokers, err := StartApacheCluster(1, func(b *ApacheKafka) { b.JVMOptions = jvmOptions })
	if err != nil {
		return nil, err
	}
	return brokers[0], nil
}

// StartApacheCluster starts brokers that each hold a replica of everything.
func StartApacheCluster(size int, configure func(*ApacheKafka)) ([]*ApacheKafka, error) {
	var voters, controllers []string
	for node := range size {
		controllers = append(controllers, FreeAddress())
		voters = append(voters, fmt.Sprintf("%d@%s", node+1, controllers[node]))
	}
	brokers := make([]*ApacheKafka, size)
	var starting errgroup.Group
	for node := range size {
		brokers[node] = newBroker(node+1, controllers[node], voters)
		configure(brokers[node])
		starting.Go(brokers[node].firstStart)
	}
	if err := starting.Wait(); err != nil {
		for _, b := range brokers {
			b.Stop()
		}
		return nil, err
	}
	return brokers, nil
}

func newBroker(id int, controller string, voters []string) *ApacheKafka {
	replicas, address := strconv.Itoa(len(voters)), FreeAddress()
	return &ApacheKafka{Address: address, Properties: map[string]string{
		"node.id":                                  strconv.Itoa(id),
		"process.roles":                            "broker,controller",
		"listeners":                                "PLAINTEXT://" + address + ",CONTROLLER://" + controller,
		"advertised.listeners":                     "PLAINTEXT://" + address,
		"listener.security.protocol.map":           "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"controller.listener.names":                "CONTROLLER",
		"controller.quorum.voters":                 strings.Join(voters, ","),
		"auto.create.topics.enable":                "false",
		"default.replication.factor":               replicas,
		"offsets.topic.replication.factor":         replicas,
		"offsets.topic.num.partitions":             "2",
		"transaction.state.log.replication.factor": replicas,
		"transaction.state.log.min.isr":            strconv.Itoa(len(voters)/2 + 1),
		"transaction.state.log.num.partitions":     "2",
		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "1000",
		"log.index.size.max.bytes":                 "1048576",

		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
	}}
}

// AddListener makes the broker listen on address too, and send that listener's clients to advertised.
func (b *ApacheKafka) AddListener(name, protocol, address, advertised string) {
	b.Properties["listeners"] += "," + name + "://" + address
	b.Properties["advertised.listeners"] += "," + name + "://" + advertised
	b.Properties["listener.security.protocol.map"] += "," + name + ":" + protocol
}

func (b *ApacheKafka) propertiesFile() string { return filepath.Join(b.dir, "server.properties") }

func (b *ApacheKafka) firstStart() (err error) {
	format, err := KafkaTool("kafka.tools.StorageTool", "format", "-t", "aHViYnViLXRlc3Qta2Fmaw", "-c")
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "hubbub-kafka-"); err != nil {
		return err
	}
	content := fmt.Appendf(nil, "log.dirs=%s\n", filepath.Join(b.dir, "data"))
	for key, value := range b.Properties {
		content = fmt.Appendf(content, "%s=%s\n", key, value)
	}
	if err := os.WriteFile(b.propertiesFile(), content, 0o600); err != nil {
		return err
	}
	format.Args = append(format.Args, b.propertiesFile())
	if output, err := format.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting Kafka's folder: %w\n%s", err, output)
	}
	return b.Start()
}

// The shell ends the broker at a line of input. At the end of input, which comes
// however this process ends, it deletes the data too.
const keepBroker = `dir=$1; shift; java "$@" >>"$dir/log" 2>&1 & read -r _; keep=$?; kill -9 $!; wait; [ $keep = 0 ] || rm -rf "$dir"`

// Start starts a broker again after Kill, and waits until it answers.
func (b *ApacheKafka) Start() error {
	classPath, err := kafkaClassPath()
	if err != nil {
		return err
	}
	b.keeper = exec.Command("sh", slices.Concat(
		[]string{"-c", keepBroker, "sh", b.dir, "-Xmx1g"}, b.JVMOptions,
		[]string{"-cp", classPath, "kafka.Kafka", b.propertiesFile()})...)
	if b.lifeline, err = b.keeper.StdinPipe(); err != nil {
		return err
	}
	if err := b.keeper.Start(); err != nil {
		return err
	}
	cluster := kafka.Cluster{Brokers: []string{b.Address}}
	if err := await(func() error { _, err := cluster.Probe(context.Background()); return err }); err != nil {
		log, _ := os.ReadFile(filepath.Join(b.dir, "log"))
		return fmt.Errorf("%w\n%s", err, log)
	}
	return nil
}

// Kill ends the broker with SIGKILL, and keeps its data.
func (b *ApacheKafka) Kill() {
	if b.lifeline != nil {
		_, _ = io.WriteString(b.lifeline, "\n")
		_ = b.keeper.Wait()
		b.lifeline = nil
	}
}

// Stop ends the broker and deletes its data.
func (b *ApacheKafka) Stop() {
	b.Kill()
	_ = os.RemoveAll(b.dir)
}
