package bot

import (
	"time"

	"golang.org/x/time/rate"
)

// burst is how many posts a user may get in a row before a throttle spaces them out.
const burst = 5

// A throttle has a budget of posts for each user. It is for one goroutine.
type throttle struct {
	interval time.Duration
	users    map[string]*rate.Limiter
}

func newThrottle(interval time.Duration) *throttle {
	return &throttle{interval, map[string]*rate.Limiter{}}
}

func (t *throttle) of(userID string) *rate.Limiter {
	if t.users[userID] == nil {
		t.users[userID] = rate.NewLimiter(rate.Every(t.interval), burst)
	}
	return t.users[userID]
}

func (t *throttle) ready(userID string) bool { return t.of(userID).Tokens() >= 1 }

func (t *throttle) allow(userID string, posts int) bool {
	return t.of(userID).AllowN(time.Now(), posts)
}
