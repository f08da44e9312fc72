package rss

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mmcdole/gofeed"
	"github.com/mmcdole/gofeed/atom"
	jsonfeed "github.com/mmcdole/gofeed/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNoFeed = errors.New("this is not an RSS, Atom or JSON feed in UTF-8 or a declared 8-bit encoding; for a web page, use the address of its feed")

// parse gives a feed's items, oldest first.
func parse(body []byte, base *url.URL) (items []item, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			items, err = nil, fmt.Errorf("the feed is malformed: %v", reason)
		}
	}()
	body, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if body, err = withinLimits(body); err != nil {
		return nil, err
	}
	parser := gofeed.NewParser()
	parser.KeepOriginalFeed = true
	document, err := parser.Parse(bytes.NewReader(body))
	switch {
	case errors.Is(err, gofeed.ErrFeedTypeNotDetected):
		return nil, errNoFeed
	case err != nil:
		return nil, fmt.Errorf("the feed is malformed: %w", err)
	case document.FeedType == "json" && document.FeedVersion == "" && len(document.Items) == 0:
		return nil, errNoFeed
	case len(document.Items) > maxItems:
		return nil, fmt.Errorf("the feed has %d items; the limit is %d", len(document.Items), maxItems)
	}
	for i := range document.Items {
		items = append(items, readItem(document, i, base))
	}
	identify(items)
	// Feeds list the newest first, unless their dates say otherwise.
	slices.Reverse(items)
	if !slices.ContainsFunc(items, func(it item) bool { return it.time.IsZero() }) {
		slices.SortStableFunc(items, func(a, b item) int { return a.time.Compare(b.time) })
	}
	return items, nil
}

func readItem(document *gofeed.Feed, index int, base *url.URL) item {
	entry := document.Items[index]
	// gofeed's common form no longer says which texts are markup.
	readText, readContent := plainText, plainText
	switch original := document.OriginalFeed().(type) {
	case *jsonfeed.Feed:
		if readText = tidy; original.Items[index].ContentHTML == "" {
			readContent = tidy
		}
	case *atom.Feed:
		if content := original.Entries[index].Content; content != nil && content.Type == "text" {
			readContent = tidy
		}
	}
	it := item{
		guid: strings.TrimSpace(entry.GUID), writtenLink: strings.TrimSpace(entry.Link), time: itemTime(entry),
		title: oneLine(readText(entry.Title)), summary: readText(entry.Description), content: readContent(entry.Content),
		author:    cmp.Or(names(entry.Authors, readText), names(document.Authors, readText)),
		feedTitle: oneLine(readText(document.Title)), language: oneLine(document.Language),
	}
	var categories []string
	for _, category := range entry.Categories {
		categories = append(categories, oneLine(readText(category)))
	}
	it.categories = joinDistinct(categories)
	if len(entry.Enclosures) > 0 {
		it.writtenLink = cmp.Or(it.writtenLink, strings.TrimSpace(entry.Enclosures[0].URL))
	}
	if it.link = webLink(base, it.writtenLink); it.link == "" && strings.Contains(it.guid, "://") {
		it.link = webLink(base, it.guid)
	}
	return it
}

func names(people []*gofeed.Person, readText func(string) string) string {
	var all []string
	for _, person := range people {
		all = append(all, oneLine(readText(cmp.Or(person.Name, person.Email))))
	}
	return joinDistinct(all)
}

func joinDistinct(texts []string) string {
	seen := map[string]bool{"": true}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	}), ", ")
}

// webLink gives only what is safe to click on.
func webLink(base *url.URL, written string) string {
	link, err := base.Parse(written)
	if written == "" || err != nil || link.Scheme != "http" && link.Scheme != "https" || len(link.String()) > maxURLBytes {
		return ""
	}
	return link.String()
}
