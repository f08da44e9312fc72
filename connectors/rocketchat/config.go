package rocketchat

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"hubbub/connectors"
	rc "hubbub/internal/rocketchat"
)

const (
	fieldURL             = "rc.endpoint.url"
	fieldUser            = "rc.endpoint.user"
	fieldPassword        = "rc.endpoint.password"
	fieldToken           = "rc.endpoint.token"
	fieldCA              = "rc.endpoint.ca"
	fieldProxy           = "rc.endpoint.proxy"
	fieldChannels        = "rc.channels"
	fieldDiscussions     = "rc.discussions"
	fieldSince           = "rc.history.since"
	fieldTopic           = "kafka.topic"
	fieldSyncInterval    = "rc.sync.interval.ms"
	fieldRoomsInterval   = "rc.rooms.interval.ms"
	fieldCompareInterval = "rc.compare.interval.ms"
	fieldHeartbeat       = "rc.heartbeat.interval.ms"
	fieldMaxBackoff      = "rc.backoff.max.ms"
)

var fields = []connectors.Field{
	{Name: fieldURL, Required: true, Destination: true, Doc: "The server's address with any sub-path: that of its page, or of its WebSocket."},
	{Name: fieldUser, Doc: "The account's username or e-mail address."},
	{Name: fieldPassword, Type: connectors.Secret, Doc: "The account's password."},
	{Name: fieldToken, Type: connectors.Secret, Doc: "A personal access token, in place of user and password."},
	{Name: fieldCA, Destination: true, Doc: "PEM certificates to trust beside the system's."},
	{Name: fieldProxy, Type: connectors.Secret, Destination: true, Doc: "An http:// or socks5:// proxy. Without it, HTTPS_PROXY applies."},
	{Name: fieldChannels, Type: connectors.List, Required: true, Doc: "Names of the rooms to read. * is every public room that the account has joined."},
	{Name: fieldDiscussions, Type: connectors.Bool, Default: "true", Doc: "Also read the public discussions that were started in those rooms."},
	{Name: fieldSince, Doc: "Leave out messages from before this date, such as 2026-01-31. Without it, all history is read."},
	{Name: fieldTopic, Type: connectors.Topic, Doc: "The topic to write. Without it, the one that Hubbub counts."},
	interval(fieldSyncInterval, "60000", "Time between a room's syncs, which fetch what the stream has dropped."),
	interval(fieldRoomsInterval, "60000", "Time between looks for new, renamed and lost rooms."),
	interval(fieldCompareInterval, "86400000", "Time between comparisons of all message ids with the server's."),
	interval(fieldHeartbeat, "15000", "Time between pings. The socket is given up after three of silence."),
	interval(fieldMaxBackoff, "30000", "The longest pause between retries, before jitter."),
}

func interval(name, standard, doc string) connectors.Field {
	const year = 365 * 24 * time.Hour
	return connectors.Field{Name: name, Type: connectors.Int, Default: standard, Min: 50, Max: year.Milliseconds(), Doc: doc}
}

// Declare gives the connector named "rocketchat", for flags to set.
func Declare(account rc.Options, channels []string, since string) connectors.Declaration {
	settings := map[string]string{
		"connector.class": Class, fieldURL: account.URL, fieldUser: account.User, fieldPassword: account.Password, fieldToken: account.Token,
		fieldCA: account.CA, fieldProxy: account.Proxy, fieldChannels: strings.Join(channels, ","), fieldSince: since,
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return connectors.Declaration{Name: "rocketchat", Config: settings}
}

type config struct {
	client      rc.Options
	names       []string
	everyPublic bool
	discussions bool
	since       time.Time
	topic       string

	syncInterval, roomsInterval, compareInterval, maxBackoff time.Duration
}

func readConfig(settings connectors.Config) (config, error) {
	c := config{
		client: rc.Options{
			URL: settings.String(fieldURL), User: settings.String(fieldUser), Password: settings.String(fieldPassword),
			Token: strings.TrimSpace(settings.String(fieldToken)), CA: settings.String(fieldCA),
			Proxy: strings.TrimSpace(settings.String(fieldProxy)), Heartbeat: settings.Duration(fieldHeartbeat),
		},
		discussions: settings.Bool(fieldDiscussions), topic: settings.String(fieldTopic),
		syncInterval: settings.Duration(fieldSyncInterval), roomsInterval: settings.Duration(fieldRoomsInterval),
		compareInterval: settings.Duration(fieldCompareInterval), maxBackoff: settings.Duration(fieldMaxBackoff),
	}
	var faults []error
	check := func(field string, err error) {
		if err != nil {
			faults = append(faults, connectors.Invalid(field, "%v", err))
		}
	}
	if c.client.URL != "" {
		_, err := rc.ParseURL(c.client.URL)
		check(fieldURL, err)
	}
	if c.client.Token == "" && c.client.User == "" {
		check(fieldUser, errors.New("give a user and a password, or a personal access token"))
	}
	if c.client.Token == "" && c.client.Password == "" {
		check(fieldPassword, errors.New("give the user's password, or a personal access token"))
	}
	_, err := rc.ParseCA(c.client.CA)
	check(fieldCA, err)
	_, err = rc.ParseProxy(c.client.Proxy)
	check(fieldProxy, err)
	check(fieldChannels, c.readRooms(settings.List(fieldChannels)))
	c.since, err = parseSince(settings.String(fieldSince))
	check(fieldSince, err)
	return c, errors.Join(faults...)
}

func (c *config) readRooms(list []string) error {
	if len(list) > maxRooms {
		return errors.New("one connector reads at most 5,000 rooms; split them over several")
	}
	for _, item := range list {
		switch name := strings.TrimSpace(strings.TrimPrefix(item, "#")); {
		case name == "*":
			c.everyPublic = true
		case strings.HasPrefix(name, "@"):
			return errors.New("direct messages are never read; name only channels and private groups")
		case name == "" || strings.ContainsAny(name, "*;"):
			return errors.New("give room names separated by commas, such as general,dev, or * alone for every joined public room")
		case !slices.Contains(c.names, name):
			c.names = append(c.names, name)
		}
	}
	return nil
}

// parseSince takes no relative date, which would move with each restart and leave gaps.
func parseSince(text string) (time.Time, error) {
	epoch := time.UnixMilli(0).UTC()
	if text == "" {
		return epoch, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05"} {
		if since, err := time.Parse(layout, text); err == nil {
			if since.Before(epoch) {
				return epoch, nil
			}
			return since.UTC().Truncate(time.Millisecond), nil
		}
	}
	return time.Time{}, errors.New("write the date as 2026-01-31, or with a time as 2026-01-31T12:00:00+01:00")
}
