package gateway

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
)

// BenchmarkFirstFrame times a new viewer from dialling to its first frame, with
// a million words. No other socket has the view, so it is made anew each time.
func BenchmarkFirstFrame(b *testing.B) {
	const words = 1_000_000
	r := newRig(b, Config{})
	table := counts{}
	for i := range words {
		table[fmt.Sprint("word", i)] = int64(words / (i + 1))
	}
	r.set(table)

	for name, query := range map[string]string{"top=200": "?top=200", "all": ""} {
		b.Run(name, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				began := time.Now()
				conn := r.dial("/consumer" + query)
				_, data, err := conn.ReadMessage()
				slowest = max(slowest, time.Since(began))
				b.StopTimer()
				require.NoError(b, err)
				require.Greater(b, len(data), 200*len(`{"word":"","count":1}`))
				require.NoError(b, conn.Close())
				r.awaitMetric("hubbub_gateway_sockets", 0)
				b.StartTimer()
			}
			b.ReportMetric(float64(slowest.Microseconds())/1000, "slowest-ms")
		})
	}
}

// BenchmarkApply takes in what an import of recent chat writes, with a viewer on each kind of table.
func BenchmarkApply(b *testing.B) {
	const said = 300_000
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := rand.NewZipf(random, 1.1, 4, 100_000)
	var words, roomWords []*kgo.Record
	for i := range int64(said) {
		key := schemas.RoomWord{RoomID: fmt.Sprint("room", random.IntN(10)), Word: fmt.Sprint("word", vocabulary.Uint64())}
		words = append(words, countRecord("", key.Word, i+1))
		roomWords = append(roomWords, countRecord("", key.Key(), i+1))
		key.Minute = noon.Add(-time.Duration(i) * (7 * days / said))
		roomWords = append(roomWords, countRecord("", key.Key(), i+1))
	}
	records := float64(len(words) + len(roomWords))

	var s *store
	for b.Loop() {
		s = newStore(new(clock).now)
		h := newHub(s)
		for _, w := range []window{allTime, day} {
			_, _, err := h.join(view{scope: allRooms, window: w, top: 200})
			require.NoError(b, err)
		}
		applyAll := func(apply applier, records []*kgo.Record) {
			for batch := range slices.Chunk(records, 20_000) {
				for _, record := range batch {
					if err := apply(record); err != nil {
						b.Fatal(err)
					}
				}
				h.publish()
			}
		}
		applyAll(s.applyWord, words)
		applyAll(s.applyRoomWord, roomWords)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/records, "ns/record")

	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "heap-MiB")
	runtime.KeepAlive(s)
}
