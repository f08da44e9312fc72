package gateway

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/testkit"
	"hubbub/schemas"
)

const (
	liveMessages = 20_000
	liveGap      = time.Millisecond
	warmUp       = 20_000
	// probe begins every timed message, so its count says how many of them a frame includes.
	probe = "zzprobe"
)

// BenchmarkLive sends 1,000 real chat messages a second through the whole binary,
// and times each from when it was due to its arrival on each socket of ?top=200.
// Run it with -benchtime 1x. Both processes need an open file for every socket.
func BenchmarkLive(b *testing.B) {
	for _, broker := range []string{"embedded", "apache"} {
		for _, sockets := range []int{1, 10_000} {
			b.Run(fmt.Sprintf("%s/sockets=%d", broker, sockets), func(b *testing.B) {
				for b.Loop() {
					runLive(b, broker == "apache", sockets)
				}
			})
		}
	}
}

func runLive(b *testing.B, apache bool, sockets int) {
	var hubbub *testkit.Hubbub
	var kafka *testkit.Kafka
	if apache {
		kafka = testkit.EmptyRealKafka(b)
		hubbub = testkit.StartHubbub(b, kafka.Args()...)
	} else {
		hubbub = testkit.StartHubbub(b)
		kafka = hubbub.Kafka
	}
	defer hubbub.Kill()
	records := chatRecords(b, hubbub.URL, kafka.Topics.Messages)
	producer := kafka.NewClient(b)
	sendPaced(b, producer, records[:warmUp], time.Now(), liveGap/2)
	hubbub.WaitIdle()
	memoryBefore := scrape(b, hubbub, "process_resident_memory_bytes")

	viewers := make([]liveViewer, sockets)
	var reading sync.WaitGroup
	for i := range viewers {
		conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(hubbub.URL, "http")+"/consumer?top=200", nil)
		require.NoError(b, err)
		require.NoError(b, response.Body.Close())
		reading.Go(func() { viewers[i].read(conn) })
	}
	began, cpuBefore := time.Now(), scrape(b, hubbub, "process_cpu_seconds_total")
	sendPaced(b, producer, records[warmUp:], began, liveGap)
	memory, cpu := scrape(b, hubbub, "process_resident_memory_bytes"), scrape(b, hubbub, "process_cpu_seconds_total")
	b.ReportMetric((cpu-cpuBefore)/time.Since(began).Seconds(), "cores")
	reading.Wait()

	reportDelays(b, viewers, began)
	if sockets > 1 {
		// This includes whatever else the process has grown by.
		b.ReportMetric((memory-memoryBefore)/1024/float64(sockets), "KiB/socket")
	}
}

func chatRecords(b *testing.B, registryURL, topic string) []*kgo.Record {
	file, err := os.Open(testkit.SharedFile(b, "data/chat.jsonl.gz"))
	require.NoError(b, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(b, err)
	encoder, err := schemas.NewRegistry(registryURL).Encoder(b.Context(), topic)
	require.NoError(b, err)

	lines := json.NewDecoder(unzipped)
	records := make([]*kgo.Record, warmUp+liveMessages)
	for i := range records {
		var line struct{ Rid, Msg string }
		require.NoError(b, lines.Decode(&line))
		if i >= warmUp {
			// On a line of its own, no markup of the message can take it in.
			line.Msg = probe + " \n" + line.Msg
		}
		message := schemas.Message{ID: strconv.Itoa(i), RoomID: line.Rid, RoomKind: schemas.RoomPublic, Text: line.Msg}
		value, err := encoder.Encode(message)
		require.NoError(b, err)
		records[i] = &kgo.Record{Topic: topic, Key: []byte(message.ID), Value: value}
	}
	return records
}

func sendPaced(b *testing.B, producer *kgo.Client, records []*kgo.Record, began time.Time, gap time.Duration) {
	var failed atomic.Int64
	for i, record := range records {
		time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
		producer.Produce(b.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil {
				failed.Add(1)
			}
		})
	}
	require.NoError(b, producer.Flush(b.Context()))
	require.Zero(b, failed.Load())
}

func scrape(b *testing.B, hubbub *testkit.Hubbub, metric string) float64 {
	body, err := hubbub.Get("/metrics")
	require.NoError(b, err)
	found := regexp.MustCompile(`(?m)^` + metric + ` (\S+)$`).FindSubmatch(body)
	require.NotNil(b, found, metric)
	value, err := strconv.ParseFloat(string(found[1]), 64)
	require.NoError(b, err)
	return value
}

type liveViewer struct {
	arrivals []arrival
	err      error
}

type arrival struct {
	count int
	at    time.Time
}

// read does not parse the frames, as 10,000 viewers share the machine with the gateway.
func (v *liveViewer) read(conn *websocket.Conn) {
	defer conn.Close()
	v.err = conn.SetReadDeadline(time.Now().Add(testkit.Patience))
	var data bytes.Buffer
	for count := 0; v.err == nil && count < liveMessages; data.Reset() {
		_, message, err := conn.NextReader()
		if v.err = err; err != nil {
			return
		}
		_, v.err = data.ReadFrom(message)
		if _, rest, found := bytes.Cut(data.Bytes(), []byte(`"`+probe+`","count":`)); found && v.err == nil {
			digits, _, _ := bytes.Cut(rest, []byte("}"))
			count, v.err = strconv.Atoi(string(digits))
			v.arrivals = append(v.arrivals, arrival{count, time.Now()})
		}
	}
}

// reportDelays takes a count of n to mean that the first n messages have arrived.
func reportDelays(b *testing.B, viewers []liveViewer, began time.Time) {
	byMillisecond := make([]int64, testkit.Patience.Milliseconds()+1)
	for _, v := range viewers {
		require.NoError(b, v.err)
		arrived := 0
		for _, a := range v.arrivals {
			for since := a.at.Sub(began); arrived < a.count; arrived++ {
				byMillisecond[(since-time.Duration(arrived)*liveGap).Milliseconds()]++
			}
		}
		require.Equal(b, liveMessages, arrived)
	}
	for unit, share := range map[string]float64{"p50-ms": 0.5, "p99-ms": 0.99, "max-ms": 1} {
		left := int64(share * float64(len(viewers)*liveMessages))
		for delay, messages := range byMillisecond {
			if left -= messages; left <= 0 {
				b.ReportMetric(float64(delay), unit)
				break
			}
		}
	}
}
