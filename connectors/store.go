package connectors

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hubbub/internal/kafka"
)

const (
	maxConnectors = 1000
	// contentionPause spreads out instances that keep taking the right to write from each other.
	contentionPause = 400 * time.Millisecond
)

type state string

// Kafka Connect's states.
const (
	unassigned state = "UNASSIGNED"
	running    state = "RUNNING"
	paused     state = "PAUSED"
	stopped    state = "STOPPED"
	failed     state = "FAILED"
	restarting state = "RESTARTING"
)

// A definition is what users want of a connector. It is the value of the configs topic.
type definition struct {
	Config map[string]string `json:"config"`
	Target state             `json:"target"`
	// Slot is the partition of the slots topic whose holder runs the connector.
	Slot int32 `json:"slot"`
	// Run is renewed by every change that needs a new start.
	Run string `json:"run"`
	// Restart says that a restart was that change.
	Restart bool `json:"restart,omitempty"`
	// TopicsEpoch is renewed when the list of topics is reset.
	TopicsEpoch string `json:"topicsEpoch"`
	Declared    bool   `json:"declared,omitempty"`
}

func (d *definition) renew() { d.Run, d.Restart = rand.Text(), false }

// A status is what a connector's instance reports. It is the value of the status topic.
type status struct {
	// Run is that of the definition that this status answers.
	Run         string    `json:"run"`
	State       state     `json:"state"`
	Trace       string    `json:"trace,omitempty"`
	Problems    []problem `json:"problems,omitempty"`
	Worker      string    `json:"worker"`
	TopicsEpoch string    `json:"topicsEpoch"`
	Topics      []string  `json:"topics,omitempty"`
}

// The store is all that the instances share.
type store struct {
	cluster     *kafka.Cluster
	client      *kgo.Client
	definitions *table[definition]
	statuses    *table[status]
	offsets     *table[json.RawMessage]
	writing     chan struct{} // a lock that a waiting request can give up on
}

func newStore(cluster *kafka.Cluster, log *slog.Logger) (*store, error) {
	s := &store{cluster: cluster, writing: make(chan struct{}, 1)}
	var errs [4]error
	s.client, errs[0] = cluster.Client(kgo.ProducerLinger(0))
	s.definitions, errs[1] = newTable[definition](cluster, cluster.Topics.ConnectorConfigs, log, json.Unmarshal)
	s.statuses, errs[2] = newTable[status](cluster, cluster.Topics.ConnectorStatus, log, json.Unmarshal)
	s.offsets, errs[3] = newTable[json.RawMessage](cluster, cluster.Topics.ConnectorOffsets, log, json.Unmarshal)
	return s, errors.Join(errs[:]...)
}

// An edit gets a copy of a definition, or nil if there is none, and gives what is to
// be stored, or nil to delete it. It may be called again.
type edit func(*definition) (*definition, error)

var errUnchanged = errors.New("nothing to change")

// change applies an edit to the newest definition, and no other write falls between.
// All instances write under one transactional id, so the later fences the earlier,
// which starts over. Comparing revisions on reading instead would not survive compaction.
func (s *store) change(ctx context.Context, name string, apply edit) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		err := s.tryChange(ctx, name, apply)
		if errors.Is(err, errUnchanged) {
			return nil
		}
		if !overtaken(err) || !sleep(ctx, mathrand.N(contentionPause)) {
			return err
		}
	}
}

func overtaken(err error) bool {
	return slices.ContainsFunc([]error{kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.ConcurrentTransactions, kerr.TransactionAbortable},
		func(fenced error) bool { return errors.Is(err, fenced) })
}

func (s *store) tryChange(ctx context.Context, name string, apply edit) error {
	w, err := openWriter(ctx, s.cluster, "connector-configs")
	if err != nil {
		return err
	}
	defer w.close()
	if err := s.definitions.Sync(ctx); err != nil {
		return err
	}
	var current *definition
	if found, ok := s.definitions.get(name); ok {
		current = &found
	}
	next, err := apply(current)
	if err != nil {
		return err
	}
	record := &kgo.Record{Topic: s.cluster.Topics.ConnectorConfigs, Key: []byte(name)}
	if next != nil {
		if current == nil {
			next.TopicsEpoch = rand.Text()
			if next.Slot, err = s.emptiestSlot(ctx); err != nil {
				return err
			}
		}
		if record.Value, err = json.Marshal(next); err != nil {
			return err
		}
	}
	return w.write(ctx, []*kgo.Record{record})
}

func (s *store) emptiestSlot(ctx context.Context) (int32, error) {
	definitions, topic := s.definitions.all(), s.cluster.Topics.ConnectorSlots
	if len(definitions) >= maxConnectors {
		return 0, refuse(http.StatusBadRequest, "There are already %d connectors, which is the limit", maxConnectors)
	}
	listed, err := kadm.NewClient(s.client).ListTopics(ctx, topic)
	if err != nil {
		return 0, err
	}
	load := make([]int, len(listed[topic].Partitions))
	if len(load) == 0 {
		return 0, fmt.Errorf("topic %s is missing", topic)
	}
	for _, d := range definitions {
		if d.Slot >= 0 && int(d.Slot) < len(load) {
			load[d.Slot]++
		}
	}
	return int32(slices.Index(load, slices.Min(load))), nil
}

// statusOf never shows the report of an earlier run as the present one's.
func (s *store) statusOf(name string, d definition) status {
	reported, _ := s.statuses.get(name)
	if reported.TopicsEpoch != d.TopicsEpoch {
		reported.Topics = nil
	}
	if reported.Run != d.Run {
		reported.State, reported.Trace, reported.Problems = unassigned, "", nil
		if d.Restart {
			reported.State = restarting
		}
	}
	return reported
}

// offsetsOf gives a connector's offsets by partition key.
func (s *store) offsetsOf(name string) map[string]json.RawMessage {
	offsets := map[string]json.RawMessage{}
	for key, offset := range s.offsets.all() {
		var connector string
		var partition Partition
		if json.Unmarshal([]byte(key), &[]any{&connector, &partition}) == nil && connector == name {
			offsets[partition.key()] = offset
		}
	}
	return offsets
}

// claim takes the right to write a connector's offsets, and gives them as its last holder left them.
func (s *store) claim(ctx context.Context, name string) (*writer, map[string]json.RawMessage, error) {
	w, err := openWriter(ctx, s.cluster, "connector."+name)
	if err != nil {
		return nil, nil, err
	}
	if err := s.offsets.Sync(ctx); err != nil {
		w.close()
		return nil, nil, err
	}
	return w, s.offsetsOf(name), nil
}
