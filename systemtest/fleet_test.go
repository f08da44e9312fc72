//go:build system

package systemtest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hubbub/internal/testkit"
)

const fleetSessionTimeout = 3 * time.Second

// fleet is the instances of one Hubbub, and the harm that can be done to them.
type fleet struct {
	t         *testing.T
	args      []string
	random    *rand.Rand
	size      int
	instances []*testkit.Hubbub
	done      map[string]int
}

type fault struct {
	name   string
	strike func()
}

func startFleet(t *testing.T, size int, seed uint64, args ...string) *fleet {
	f := &fleet{t: t, size: size, random: rand.New(rand.NewPCG(seed, 2)), done: map[string]int{}}
	f.args = append([]string{"--tokenizer", "simple", "--session-timeout", fleetSessionTimeout.String()}, args...)
	for range size {
		f.add()
	}
	f.waitReady()
	return f
}

func (f *fleet) add() {
	h := testkit.NewHubbub(f.t, f.args...)
	h.Start()
	f.instances = append(f.instances, h)
}

func (f *fleet) waitReady() {
	for _, h := range f.instances {
		h.WaitReady()
	}
}

// victim gives an instance that is at work: a fault that hits an idle one proves nothing.
func (f *fleet) victim() *testkit.Hubbub {
	h := f.instances[f.random.IntN(len(f.instances))]
	h.WaitReady()
	f.linger(time.Second)
	return h
}

func (f *fleet) linger(atMost time.Duration) {
	time.Sleep(time.Duration(f.random.Int64N(int64(atMost))))
}

func (f *fleet) pause() fault {
	return fault{"pause past the session time-out", func() {
		h := f.victim()
		h.Pause()
		time.Sleep(fleetSessionTimeout + time.Second)
		f.linger(2 * time.Second)
		h.Resume()
	}}
}

func (f *fleet) faults() []fault {
	return []fault{
		{"kill", func() {
			h := f.victim()
			h.Kill()
			h.Start()
		}},
		f.pause(),
		{"kill and wipe the state", func() {
			h := f.victim()
			h.Kill()
			require.NoError(f.t, os.RemoveAll(filepath.Join(h.DataDir, "state")))
			h.Start()
		}},
		{"add an instance", f.add},
		{"remove an instance", func() {
			h := f.victim()
			h.Stop()
			f.instances = slices.DeleteFunc(f.instances, func(other *testkit.Hubbub) bool { return other == h })
		}},
	}
}

// suffer deals out every fault once per round, in a random order. The fleet then has its old size.
func (f *fleet) suffer(rounds int, faults []fault) {
	for range rounds {
		for _, i := range f.random.Perm(len(faults)) {
			faults[i].strike()
			f.done[faults[i].name]++
		}
	}
}

// sumOfMetric sums the series that start with prefix.
func sumOfMetric(t testing.TB, h *testkit.Hubbub, prefix string) (sum float64) {
	body, err := h.Get("/metrics")
	require.NoError(t, err)
	for line := range strings.Lines(string(body)) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			require.NoError(t, err)
			sum += value
		}
	}
	return sum
}
