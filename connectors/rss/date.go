package rss

import (
	"cmp"
	"net/mail"
	"regexp"
	"strings"
	"time"

	"github.com/mmcdole/gofeed"
)

// itemTime is when the item was published, or else changed. It is zero if the feed does not say.
func itemTime(entry *gofeed.Item) time.Time {
	for _, t := range []time.Time{readDate(entry.Published, entry.PublishedParsed), readDate(entry.Updated, entry.UpdatedParsed)} {
		if t = t.UTC(); t.Year() > 1 && t.Year() <= 9999 {
			return t
		}
	}
	return time.Time{}
}

var (
	// gofeed takes these zones for UTC, or fails on them.
	zoneOffsets = map[string]string{"ET": "-0500", "CT": "-0600", "MT": "-0700", "PT": "-0800", "MET": "+0100", "MEST": "+0200", "MEZ": "+0100", "MESZ": "+0200"}
	zonedDate   = regexp.MustCompile(`^(.*:\d\d) (?:([A-Z]+)|(?:GMT|UTC)?([+-]\d\d):?(\d\d))$`)
	oddLayouts  = []string{"Mon, 2 January 2006 15:04:05 -0700", "Mon Jan 2 2006 15:04:05 -0700", "2006-01-02 15:04:05 -0700", "2006-01"}
)

// readDate takes gofeed's reading for all but the spellings that it gets wrong.
func readDate(written string, parsed *time.Time) time.Time {
	written = strings.Join(strings.Fields(written), " ")
	if parts := zonedDate.FindStringSubmatch(written); parts != nil {
		if offset := cmp.Or(zoneOffsets[parts[2]], parts[3]+parts[4]); offset != "" {
			written = parts[1] + " " + offset
			if t, err := mail.ParseDate(written); err == nil {
				return t
			}
		}
	}
	for _, layout := range oddLayouts {
		if t, err := time.Parse(layout, written); err == nil {
			return t
		}
	}
	return *cmp.Or(parsed, &time.Time{})
}
