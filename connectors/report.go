package connectors

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
)

// These bound a status record.
const (
	maxProblems     = 200
	maxProblemBytes = 2000
	maxTopics       = 1000
)

// A problem is the trouble of one part of a source.
type problem struct {
	Part  string `json:"part"`
	Error string `json:"error"`
}

// A report gathers what a source says about itself.
type report struct {
	log     *slog.Logger
	changed func()

	mu          sync.Mutex
	begun       bool
	secrets     redactor
	problems    map[string]string // by part; the empty part is the whole source
	topicsEpoch string
	topics      []string // sorted
}

func newReport(log *slog.Logger, changed func(), topicsEpoch string, topics []string) *report {
	return &report{log: log, changed: changed, problems: map[string]string{}, topicsEpoch: topicsEpoch, topics: slices.Clone(topics)}
}

// begin forgets the troubles of the source's last run.
func (r *report) begin(secrets redactor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begun, r.secrets = true, secrets
	clear(r.problems)
	r.changed()
}

func (r *report) setProblem(part string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	part = r.presentable(part)
	before, known := r.problems[part]
	if err == nil {
		if known {
			delete(r.problems, part)
			r.changed()
		}
		return
	}
	message := r.presentable(err.Error())
	if !known {
		r.log.Warn("trouble with "+cmp.Or(part, "the connector"), "error", message)
	}
	if r.problems[part] = message; !known || message != before {
		r.changed()
	}
}

// presentable gives valid UTF-8, since only that comes back from JSON unchanged.
func (r *report) presentable(text string) string {
	text = r.secrets.redact(text)
	return strings.ToValidUTF8(text[:min(len(text), maxProblemBytes)], "")
}

func (r *report) addTopic(topic string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	topic = strings.ToValidUTF8(topic, "")
	if i, listed := slices.BinarySearch(r.topics, topic); !listed && len(r.topics) < maxTopics {
		r.topics = slices.Insert(r.topics, i, topic)
		r.changed()
	}
}

func (r *report) keepTopicsOf(epoch string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if epoch != r.topicsEpoch {
		r.topicsEpoch, r.topics = epoch, nil
	}
}

func (r *report) status() status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := status{State: unassigned, TopicsEpoch: r.topicsEpoch, Topics: slices.Clone(r.topics)}
	if r.begun {
		s.State = running
	}
	for _, part := range slices.Sorted(maps.Keys(r.problems)) {
		if part == "" {
			s.State, s.Trace = failed, r.problems[part]
		} else if len(s.Problems) < maxProblems {
			s.Problems = append(s.Problems, problem{part, r.problems[part]})
		}
	}
	return s
}
