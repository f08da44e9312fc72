package rss

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"

	"golang.org/x/net/html/charset"
)

const (
	// maxItems keeps a feed's marks within one record.
	maxItems = 50_000
	// gofeed needs hundreds of bytes for an element or object, however short.
	maxTags = 1_000_000
	// gofeed recurses into unknown elements, and a full stack ends the process.
	maxDepth = 10_000
)

// withinLimits gives the body without the control characters that gofeed skips,
// so that it reads just what was checked here.
func withinLimits(body []byte) ([]byte, error) {
	body = slices.DeleteFunc(body, func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' })
	tags := bytes.Count(body, []byte("<"))
	if tags+bytes.Count(body, []byte("{")) > maxTags {
		return nil, fmt.Errorf("the feed has more than %d tags or objects", maxTags)
	}
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.Strict, decoder.CharsetReader = false, charset.NewReaderLabel
	for depth := 0; depth <= maxDepth; {
		token, _ := decoder.Token()
		switch token.(type) {
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		case nil:
			return body, nil // the end, or a fault at which gofeed stops too
		}
	}
	return nil, fmt.Errorf("the feed nests more than %d elements", maxDepth)
}
