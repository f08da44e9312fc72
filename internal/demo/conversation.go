// Package demo plays a made-up team's chat into Kafka.
package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"hubbub/schemas"
)

const (
	day = 24 * time.Hour
	// Live, a theme leads for this many scenes, which lets its words rise in the trends.
	scenesPerTheme = 12
	// This many scenes go on at once.
	liveScenes = 3
)

// A theme was talked about between two ages, each of its scenes a number of times.
// Each window of the cloud thus has words of its own.
type theme struct {
	name           string
	oldest, newest time.Duration
	repeats        int
	scenes         []scene
}

// conversation writes the messages. Its first theme is the small talk of every day.
type conversation struct {
	themes []theme
	random *rand.Rand
	// run keeps the ids apart from those of an earlier demo on the same topics.
	run    uint32
	lastID int

	playing     [liveScenes][]schemas.Message
	scenesBegun int
}

func newConversation(random *rand.Rand) (*conversation, error) {
	c := &conversation{random: random, run: random.Uint32(), themes: []theme{
		{name: "everyday", oldest: 7 * day, repeats: 8},
		{name: "offsite"},
		{name: "release", oldest: 50 * time.Minute, repeats: 3},
		{name: "outage", oldest: 20 * time.Hour, newest: 3 * time.Hour, repeats: 5},
		{name: "migration", oldest: 6 * day, newest: 2 * day, repeats: 6},
		{name: "hackathon", oldest: 20 * day, newest: 9 * day, repeats: 7},
	}}
	for i := range c.themes {
		var err error
		if c.themes[i].scenes, err = readTheme(c.themes[i].name); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// history gives what was said before now.
func (c *conversation) history(now time.Time) []schemas.Message {
	const pause = 5 * time.Second
	var past []schemas.Message
	for _, theme := range c.themes {
		for range theme.repeats {
			for _, scene := range theme.scenes {
				age := theme.newest + time.Duration(c.random.Int64N(int64(theme.oldest-theme.newest)))
				versions := c.act(scene)
				for i := range versions {
					stamp(versions[i:], now.Add(-age-time.Duration(len(versions)-i)*pause), schemas.OriginHistory)
				}
				past = append(past, versions...)
			}
		}
	}
	return past
}

// next gives the next live message, edit or delete. It never runs out.
func (c *conversation) next(now time.Time) schemas.Message {
	scene := &c.playing[c.random.IntN(liveScenes)]
	if len(*scene) == 0 {
		*scene = c.act(c.nextScene())
	}
	stamp(*scene, now, schemas.OriginLive)
	message := (*scene)[0]
	*scene = (*scene)[1:]
	return message
}

// nextScene takes two scenes of the leading theme for each one of small talk.
func (c *conversation) nextScene() scene {
	n := c.scenesBegun
	c.scenesBegun++
	if n%3 == 2 {
		smallTalk := c.themes[0].scenes
		return smallTalk[n/3%len(smallTalk)]
	}
	leading := c.themes[1+n/scenesPerTheme%(len(c.themes)-1)].scenes
	return leading[(n-n/3)%len(leading)]
}

// act gives a scene's versions of messages under new ids, as yet without times.
func (c *conversation) act(s scene) []schemas.Message {
	var message schemas.Message
	versions := make([]schemas.Message, len(s.lines))
	for i, line := range s.lines {
		if line.kind == says {
			c.lastID++
			message = schemas.Message{
				ID: fmt.Sprintf("demo-%08x-%d", c.run, c.lastID), RoomID: s.room, RoomName: s.room, RoomKind: schemas.RoomPublic,
				UserID: line.user, User: line.user, Bot: strings.HasSuffix(line.user, "-bot"),
			}
		}
		message.Text, message.Deleted = line.text, line.kind == deletes
		versions[i] = message
	}
	return versions
}

// stamp dates the first of the versions. Later ones of that message keep its time of sending.
func stamp(versions []schemas.Message, at time.Time, origin schemas.Origin) {
	first := &versions[0]
	first.UpdatedAt, first.Origin = at, origin
	for i := range versions {
		if versions[i].ID == first.ID && versions[i].SentAt.IsZero() {
			versions[i].SentAt = at
		}
	}
}
