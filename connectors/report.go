package connectors

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	maxProblems     = 200
	maxProblemBytes = 2000
	maxTopics       = 1000
)

// A report gathers what a running source says about itself.
type report struct {
	log     *slog.Logger
	secrets redactor
	changed func()

	mu       sync.Mutex
	problems map[string]string // by part; the empty part is the whole source
	topics   map[string]bool
}

func newReport(log *slog.Logger, secrets redactor, changed func()) *report {
	return &report{log: log, secrets: secrets, changed: changed, problems: map[string]string{}, topics: map[string]bool{}}
}

func (r *report) setProblem(part string, err error) {
	part, message := r.secrets.redact(part), ""
	if err != nil {
		message = r.secrets.redact(err.Error())
		message = strings.ToValidUTF8(message[:min(len(message), maxProblemBytes)], "")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.problems[part]
	switch {
	case message == before:
		return
	case message == "":
		delete(r.problems, part)
	default:
		r.problems[part] = message
		if before == "" {
			r.log.Warn("trouble with "+cmp.Or(part, "the connector"), "error", message)
		}
	}
	r.changed()
}

func (r *report) addTopic(topic string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.topics[topic] && len(r.topics) < maxTopics {
		r.topics[topic] = true
		r.changed()
	}
}

// A problem is the trouble of one part of a source.
type problem struct {
	Part  string `json:"part"`
	Error string `json:"error"`
}

func (r *report) read() (stalled string, problems []problem) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, part := range slices.Sorted(maps.Keys(r.problems)) {
		if part != "" && len(problems) < maxProblems {
			problems = append(problems, problem{part, r.problems[part]})
		}
	}
	return r.problems[""], problems
}

func (r *report) writtenTopics() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.topics))
}

func (r *report) forgetTopics() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.topics)
}
