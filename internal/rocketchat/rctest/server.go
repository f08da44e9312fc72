// Package rctest is a Rocket.Chat server for tests. It speaks the real protocol
// with its quirks: capped pages, ties in no order, messages that are sent again,
// subscriptions that end silently, and rate limits. It shares no code with the
// client, so that they cannot share a mistake.
package rctest

import (
	"cmp"
	"encoding/pem"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// The account that clients log in as.
const (
	User     = "cloud"
	Password = "correct-horse-battery"
	// Token is its personal access token.
	Token = "personal-access-token"
)

// A Limit allows Calls in each Window. The zero Limit allows any number.
type Limit struct {
	Calls  int
	Window time.Duration
}

// Options are the server's settings. The zero value is a default server, seen by
// an account that is exempt from rate limits.
type Options struct {
	// SubPath is such as "/chat".
	SubPath string
	TLS     bool
	// PageCap is API_Upper_Count_Limit, 100 by default.
	PageCap int
	// RESTLimit applies to each route (really 10 a minute), SubLimit to each
	// stream of a socket (really 40 in 40 seconds).
	RESTLimit, SubLimit Limit
	// ClockOffset is how far the server's clock is ahead of ours.
	ClockOffset time.Duration
	// KeepHistory hides deleted messages, so that a sync does not list them.
	KeepHistory bool
	// ShowDeletedStatus leaves a stub of type "rm" for every deleted message.
	ShowDeletedStatus bool
	// TwoFactor makes a login by password ask for a code.
	TwoFactor bool
	// Heartbeat is the time between pings, 15 seconds by default. A socket that
	// has sent nothing for three of them is dropped.
	Heartbeat time.Duration
}

// A Server listens on loopback. All its methods are safe for concurrent use.
type Server struct {
	// URL includes the sub-path.
	URL     string
	options Options
	http    *httptest.Server
	sockets sync.WaitGroup

	mu       sync.Mutex
	random   *rand.Rand
	users    map[string]string // ids by name
	tokens   map[string]bool
	rooms    map[string]*room
	messages map[string]*Message
	conns    map[*conn]bool
	windows  map[string]*window
	calls    map[string]int
	limited  int
	pongs    []string
	faults   faults
	closed   bool
}

// Start starts a server that has the account and no rooms.
func Start(options Options) *Server {
	options.PageCap = cmp.Or(options.PageCap, 100)
	options.Heartbeat = cmp.Or(options.Heartbeat, 15*time.Second)
	s := &Server{
		options: options, random: rand.New(rand.NewPCG(1, 2)),
		users: map[string]string{}, tokens: map[string]bool{Token: true},
		rooms: map[string]*room{}, messages: map[string]*Message{},
		conns: map[*conn]bool{}, windows: map[string]*window{}, calls: map[string]int{},
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	if options.TLS {
		s.http.StartTLS()
	} else {
		s.http.Start()
	}
	s.URL = s.http.URL + options.SubPath
	return s
}

// Close ends the server and all its connections.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.CutSockets()
	s.http.CloseClientConnections()
	s.http.Close()
	s.sockets.Wait()
}

// CA gives the PEM certificate of a server with TLS.
func (s *Server) CA() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.http.Certificate().Raw}))
}

// Now gives the server's time, which has whole milliseconds.
func (s *Server) Now() time.Time {
	return time.Now().Add(s.options.ClockOffset).UTC().Truncate(time.Millisecond)
}

// Calls counts the requests to a REST route that passed the rate limit.
func (s *Server) Calls(route string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[route]
}

// Limited counts the requests and subscriptions that a rate limit has turned away.
func (s *Server) Limited() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limited
}

// Pongs gives the ids of the pongs received so far.
func (s *Server) Pongs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pongs)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Date", s.Now().Format(http.TimeFormat))
	s.mu.Lock()
	intercept := s.faults.intercept
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	route, isREST := strings.CutPrefix(r.URL.Path, s.options.SubPath+"/api/v1/")
	switch {
	case isREST:
		s.serveREST(w, r, route)
	case r.URL.Path == s.options.SubPath+"/websocket":
		s.serveSocket(w, r)
	case strings.HasPrefix(r.URL.Path, s.options.SubPath+"/"):
		// Meteor answers any other path with the web client.
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write([]byte("<!DOCTYPE html><title>Rocket.Chat</title>"))
	default:
		http.Error(w, "Unknown path", http.StatusNotFound)
	}
}

func (s *Server) newID() string {
	const alphabet = "23456789ABCDEFGHJKLMNPQRSTWXYZabcdefghijkmnopqrstuvwxyz"
	id := make([]byte, 17)
	for i := range id {
		id[i] = alphabet[s.random.IntN(len(alphabet))]
	}
	return string(id)
}

// window counts calls as Meteor's rate limiter does: it starts anew with the
// first call after its end.
type window struct {
	ends  time.Time
	calls int
}

func (s *Server) count(windows map[string]*window, name string, limit Limit) (remaining int, reset time.Time) {
	w := windows[name]
	if w == nil || !s.Now().Before(w.ends) {
		w = &window{ends: s.Now().Add(limit.Window)}
		windows[name] = w
	}
	if w.calls++; w.calls > limit.Calls {
		s.limited++
	}
	return limit.Calls - w.calls, w.ends
}
