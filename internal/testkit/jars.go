package testkit

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

//go:embed kafka-pom.xml
var kafkaPOM []byte

// NeedJava ends a test on a machine that cannot run Apache Kafka.
func NeedJava(t testing.TB) {
	t.Helper()
	for _, tool := range []string{"java", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			Missing(t, "a real Kafka needs java (17 or later) and mvn on PATH")
		}
	}
}

// kafkaClassPath fetches Kafka's jars once per machine.
func kafkaClassPath() (string, error) {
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
