//go:build system

package systemtest

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hubbub/internal/testkit"
)

var (
	chaosFaults = flag.Int("faults", 1, "least number of faults for TestChaos, which deals each kind equally often")
	chaosSeed   = flag.Uint64("seed", 1, "seed of the faults and the chat")
	soakTime    = flag.Duration("soak", 0, "how long TestSoak runs")
)

func (s *stage) networkFaults() []fault {
	slow := func(delay time.Duration, proxies ...*testkit.Proxy) {
		for _, p := range proxies {
			p.Delay(delay)
			defer p.Delay(0)
		}
		time.Sleep(time.Second)
		s.linger(time.Second)
	}
	anyProxy := func() *testkit.Proxy { return s.proxies[s.random.IntN(len(s.proxies))] }
	return []fault{
		{"cut all connections", func() {
			s.victim()
			for _, p := range s.proxies {
				p.Cut()
			}
		}},
		{"delay all connections", func() { s.victim(); slow(200*time.Millisecond, s.proxies...) }},
		// Requests that the broker has carried out lose their answers.
		{"stall one broker's connections, and cut them", func() {
			s.victim()
			p := anyProxy()
			slow(2*time.Second, p)
			p.Cut()
		}},
	}
}

func TestChaos(t *testing.T) {
	s := setStage(t, 3, 3, *chaosSeed)
	var restarting sync.WaitGroup
	defer restarting.Wait()
	faults := slices.Concat(s.faults(), s.networkFaults(), []fault{{"kill and restart a broker", func() {
		// Other faults strike while it is down, but a second broker's loss would stop Kafka itself.
		restarting.Wait()
		s.awaitBrokers(t)
		s.victim()
		broker := s.brokers[s.random.IntN(len(s.brokers))]
		broker.Kill()
		restarting.Go(func() { assert.NoError(t, broker.Start()) })
	}}})

	stop := s.play(400, 100*time.Millisecond)
	rounds := (*chaosFaults + len(faults) - 1) / len(faults)
	for round := 1; round <= rounds; round++ {
		s.suffer(1, faults)
		t.Logf("%d faults, %s", round*len(faults), time.Since(s.chat.began).Round(time.Second))
	}
	stop()
	restarting.Wait()
	s.verify()
	t.Logf("seed %d: %v", *chaosSeed, s.done)
}

// TestSoak has faults that kill no process, so that whatever they leak piles up.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("make soak runs this")
	}
	s := setStage(t, 1, 2, *chaosSeed)
	faults := append(s.networkFaults(), s.pause())
	stop := s.play(1000, 250*time.Millisecond)
	stopViewers := repeat(t, 250*time.Millisecond, func() error {
		socket, err := dialConsumer(s.gateway, "?top=50&window=1h")
		if err == nil {
			_, _, err = socket.ReadMessage()
			_ = socket.Close()
		}
		return err
	})

	const stretches = 6
	metrics, processes := []string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds"}, append(s.instances, s.gateway)
	medians := map[string][]float64{}
	for range stretches {
		samples := map[string][]float64{}
		for end := time.Now().Add(*soakTime / stretches); time.Now().Before(end); {
			faults[s.random.IntN(len(faults))].strike()
			time.Sleep(20 * time.Second)
			for i, h := range processes {
				for _, metric := range metrics {
					name := fmt.Sprintf("%s of process %d", metric, i+1)
					samples[name] = append(samples[name], sumOfMetric(t, h, metric))
				}
			}
		}
		for name, values := range samples {
			slices.Sort(values)
			medians[name] = append(medians[name], values[len(values)/2])
		}
	}
	stopViewers()
	// A stage that has fallen behind would also look flat.
	assert.Less(t, sumOfMetric(t, s.gateway, "hubbub_stage_lag"), 100_000.0)
	stop()
	// Memory grows while the chat still brings new words, so the second half is what must be flat.
	for _, name := range slices.Sorted(maps.Keys(medians)) {
		t.Logf("%s: %.0f", name, medians[name])
		assert.Less(t, medians[name][stretches-1], 1.25*slices.Max(medians[name][:stretches/2]), name)
	}
	s.verify()
}
