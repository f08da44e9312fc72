package rocketchat

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	rc "hubbub/internal/rocketchat"
)

const (
	// backoffRange is the ratio of the longest pause between retries to the first.
	backoffRange = 60
	// loginPatience stretches the pause after a refused login, as servers lock an account that keeps failing.
	loginPatience = 10
)

// link hands out the current socket.
type link struct {
	mu      sync.Mutex
	socket  *rc.Socket
	changed chan struct{}
}

func (l *link) set(socket *rc.Socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.changed)
	l.socket, l.changed = socket, make(chan struct{})
}

// await gives a live socket, or nil once ctx has ended.
func (l *link) await(ctx context.Context) *rc.Socket {
	for ctx.Err() == nil {
		l.mu.Lock()
		socket, changed := l.socket, l.changed
		l.mu.Unlock()
		if socket != nil && socket.Err() == nil {
			return socket
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// newBackoff gives growing pauses with jitter.
func (s *source) newBackoff() *backoff.ExponentialBackOff {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval, pauses.Multiplier = s.config.maxBackoff/backoffRange, s.config.maxBackoff, 2
	pauses.Reset()
	return pauses
}

func (s *source) stayConnected(ctx context.Context) {
	pauses := s.newBackoff()
	for {
		began := time.Now()
		connected, err := s.holdSocket(ctx)
		if ctx.Err() != nil {
			return
		}
		// A server that accepts sockets only to drop them must not be hammered.
		if connected && time.Since(began) > s.config.maxBackoff {
			pauses.Reset()
		}
		if connected {
			s.log.Info("reconnecting to Rocket.Chat", "cause", err)
		} else {
			s.task.Stalled(err)
		}
		pause := pauses.NextBackOff()
		if errors.Is(err, rc.ErrLogin) {
			pause *= loginPatience
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// holdSocket connects, and returns when the socket has ended.
func (s *source) holdSocket(ctx context.Context) (connected bool, err error) {
	socket, err := s.client.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer socket.Close()
	// A room may have become private during the gap, so nothing is read before this.
	if err := s.directory.list(ctx); err != nil {
		return false, err
	}
	s.log.Info("connected to Rocket.Chat", "url", s.client.URL())
	s.task.Stalled(nil)
	s.metrics.connections.Inc()
	s.link.set(socket)
	select {
	case <-socket.Done():
	case <-ctx.Done():
	}
	return true, socket.Err()
}

// persist retries step until it succeeds, shows its failures under subject, and
// tells whether ctx is still alive. It tries only while there is a socket, so that
// an outage or a wrong password is reported and retried in one place.
func (s *source) persist(ctx context.Context, subject string, step func(*rc.Socket) error) bool {
	defer s.task.Report(subject, nil)
	for pauses := s.newBackoff(); ; {
		socket := s.link.await(ctx)
		if socket == nil {
			return false
		}
		err := step(socket)
		switch {
		case err == nil || ctx.Err() != nil:
			return ctx.Err() == nil
		case errors.Is(err, rc.ErrLogin):
			socket.Close()
		case socket.Err() == nil:
			s.task.Report(subject, err)
			sleep(ctx, pauses.NextBackOff())
		}
	}
}
