package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/schemas"
	"hubbub/stream"
)

// maxReplays is low because each replay has a Kafka client of its own, at its own offsets.
const maxReplays = 100

func exposedTopics(config Config) ([]string, error) {
	topics := config.Cluster.Topics
	exposed := []string{topics.Words, topics.RoomWords}
	for _, topic := range config.ExposeTopics {
		if topic = strings.TrimSpace(topic); topic == topics.ConnectorConfigs {
			return nil, fmt.Errorf("%s holds passwords and tokens, and cannot be exposed", topic)
		}
		if topic != "" && !slices.Contains(exposed, topic) {
			exposed = append(exposed, topic)
		}
	}
	return exposed, nil
}

func (g *Gateway) serveTopic(w http.ResponseWriter, r *http.Request) error {
	topic := r.PathValue("name")
	if !slices.Contains(g.exposed, topic) {
		return refusal(http.StatusNotFound, "the topic %.250q is not exposed: use %s, or add it to --expose-topics",
			topic, strings.Join(g.exposed, " or "))
	}
	if err := g.replays.enter(); err != nil {
		return err
	}
	defer g.replays.leave()
	if err := cmp.Or(g.checkExists(r.Context(), topic), awaitLoaded(r.Context(), g.moderation)); err != nil {
		return err
	}
	g.serveSocket(w, r, func(s *socket) error { return g.replay(s, topic) })
	return nil
}

func (g *Gateway) checkExists(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	details, err := kadm.NewClient(g.producer).ListTopicsWithInternal(ctx, topic)
	switch err = cmp.Or(err, details.Error()); {
	case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
		return refusal(http.StatusNotFound, "Kafka has no topic %q; Hubbub's own begin with %q", topic, g.config.Cluster.Topics.Prefix+".")
	case err != nil:
		return refusal(http.StatusServiceUnavailable, "cannot read %s from Kafka at %s: %v", topic, g.config.Cluster, err)
	}
	return nil
}

// replay reads only as fast as the socket takes frames. What it has yet to take waits in Kafka.
func (g *Gateway) replay(s *socket, topic string) error {
	ctx, fail := context.WithCancelCause(s.gone)
	defer fail(nil)
	decoder := newRecordDecoder(g.config, topic)
	tail, err := stream.NewTail(stream.TailOptions{
		Kafka:  g.config.Cluster.Options(kgo.FetchMaxPartitionBytes(fetchBytes), kgo.FetchMaxBytes(4*fetchBytes)),
		Topics: []string{topic},
		Apply: func(records []*kgo.Record) {
			if err := sendRecords(ctx, s, decoder, g.withoutHidden(topic, records)); err != nil {
				fail(err)
			}
		},
		Logger: g.config.Log,
	})
	if err != nil {
		return err
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { fail(tail.Run(ctx)) })

	pings := time.NewTicker(pingEvery)
	defer pings.Stop()
	for {
		select {
		case <-pings.C:
			if err := s.ping(); err != nil {
				fail(err)
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func sendRecords(ctx context.Context, s *socket, decoder *recordDecoder, records []*kgo.Record) error {
	if len(records) == 0 {
		return nil
	}
	var f framer
	for _, record := range records {
		decoded, err := decoder.decode(ctx, record)
		if err != nil {
			return err
		}
		f.add(decoded)
		if err := s.send(f.takeFull()); err != nil {
			return err
		}
	}
	return s.send(f.frames())
}

// withoutHidden keeps the count topics, which every viewer may read, from showing what a moderator has hidden.
func (g *Gateway) withoutHidden(topic string, records []*kgo.Record) []*kgo.Record {
	topics := g.config.Cluster.Topics
	if topic != topics.Words && topic != topics.RoomWords {
		return records
	}
	g.store.lock()
	defer g.store.unlock()
	if len(g.store.hidden) == 0 {
		return records
	}
	return slices.DeleteFunc(records, func(record *kgo.Record) bool {
		if topic == topics.Words {
			return g.store.hidden.has(string(record.Key))
		}
		key, _ := schemas.ParseRoomWord(string(record.Key)) // any other key names no word
		return g.store.hidden.has(key.Word)
	})
}
