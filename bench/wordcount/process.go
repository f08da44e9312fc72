package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
)

// engine is one implementation of the word count.
type engine interface {
	// prepare creates the job's topics. It gives the tables that the input must lead to, by topic.
	prepare(context.Context, job, *input) (map[string]table, error)
	// wordsTopic is the topic of the all-time counts.
	wordsTopic(job) string
	// start begins the work. With warm, a JVM first gets its warm-up.
	start(ctx context.Context, j job, warm bool) (*running, error)
}

// running is an engine at work.
type running struct {
	processes []*exec.Cmd
	// began starts the clock for messages per second, and cpuBefore is the CPU time until then.
	began     time.Time
	cpuBefore float64
	// url is set where the engine serves WebSockets.
	url string
}

// launch starts a process whose standard error goes to the job's log.
func (r *running) launch(j job, command *exec.Cmd) error {
	log, err := os.OpenFile(filepath.Join(j.dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command.Stderr = log
	if err := command.Start(); err != nil {
		return err
	}
	r.processes = append(r.processes, command)
	return nil
}

func (r *running) kill() {
	for _, command := range r.processes {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	r.processes = nil
}

// usage sums the processes' CPU seconds and peak resident memory.
func (r *running) usage() (cpu float64, peakBytes uint64, err error) {
	for _, command := range r.processes {
		process, err := procfs.NewProc(command.Process.Pid)
		if err != nil {
			return 0, 0, err
		}
		stat, statErr := process.Stat()
		status, statusErr := process.NewStatus()
		if err := errors.Join(statErr, statusErr); err != nil {
			return 0, 0, err
		}
		cpu, peakBytes = cpu+stat.CPUTime(), peakBytes+status.VmHWM
	}
	return cpu, peakBytes, nil
}

// awaitRunning starts a peer's clock when it says that it has its partitions.
func (r *running) awaitRunning(j job, output *bufio.Scanner) (err error) {
	for output.Scan() {
		if output.Text() == "RUNNING" {
			r.began = time.Now()
			r.cpuBefore, _, err = r.usage()
			return err
		}
	}
	return fmt.Errorf("the peer has ended; see %s: %w", j.dir, errors.Join(output.Err(), io.EOF))
}

func build(ctx context.Context, dir, program string, args ...string) error {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}
