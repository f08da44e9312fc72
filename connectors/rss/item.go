package rss

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"hubbub/schemas"
)

const (
	eventType = "hubbub.feed.item"

	maxAttributeBytes = 4 << 10
	maxDataBytes      = 512 << 10
)

// An item is an entry of a feed, as plain text.
type item struct {
	guid, writtenLink, link string
	title, summary, content string
	author, categories      string
	feedTitle, language     string
	time                    time.Time
	// marks starts with the item's identity. The rest are those that it might have in a later poll.
	marks []mark
}

// identify goes by the id, else the link, else the text. Status pages and
// changelogs give many items one link, and there the text tells them apart.
func identify(items []item) {
	linkOf := func(it item) string {
		return strings.TrimPrefix(strings.TrimPrefix(it.writtenLink, "https:"), "http:")
	}
	linked := map[string]int{}
	for _, it := range items {
		linked[linkOf(it)]++
	}
	for i, it := range items {
		byLink, byText := markOf("link", linkOf(it)), markOf("text", linkOf(it), it.title, it.summary, it.content)
		switch {
		case it.guid != "":
			items[i].marks = []mark{markOf("id", it.guid)}
		case it.writtenLink == "":
			items[i].marks = []mark{byText}
		case linked[linkOf(it)] > 1:
			items[i].marks = []mark{byText, byLink}
		default:
			items[i].marks = []mark{byLink, byText}
		}
	}
}

func markOf(parts ...string) mark {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return mark(sum[:markBytes])
}

// event has the same id whenever the item is read, so that a repeat can be recognised.
func (it item) event(feedName string) schemas.Event {
	attributes := map[string]string{"datacontenttype": "text/plain"}
	for name, value := range map[string]string{
		"title": it.title, "summary": cmp.Or(it.summary, it.content), "author": it.author, "categories": it.categories,
		"link": it.link, "guid": it.guid, "feedtitle": it.feedTitle, "language": it.language,
	} {
		if value = oneLine(value); value != "" {
			attributes[name] = cut(value, maxAttributeBytes)
		}
	}
	if !it.time.IsZero() {
		attributes["time"] = it.time.Format(time.RFC3339Nano)
	}
	summary := it.summary
	if strings.Contains(it.content, summary) {
		summary = ""
	}
	return schemas.Event{
		ID: fmt.Sprintf("%x%x", markOf(feedName), it.marks[0]), Source: feedName, Type: eventType, Attributes: attributes,
		Data: []byte(cut(tidy(it.title+"\n"+summary+"\n"+it.content), maxDataBytes)),
	}
}

func cut(text string, limit int) string { return strings.ToValidUTF8(text[:min(len(text), limit)], "") }
