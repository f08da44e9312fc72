package bot

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	rc "hubbub/internal/rocketchat"
	"hubbub/schemas"
	"hubbub/subscriptions"
)

const (
	chatType = "hubbub.chat.message"
	// These keep any line, at its worst, within one post.
	excerptLength = 200
	labelLength   = 60
	maxLinkBytes  = 1500

	// joiner is invisible. The server looks for mentions and addresses even in code, and it breaks them up.
	joiner = "\u2060"
)

var defused = strings.NewReplacer("`", "'", "@", joiner+"@", "#", joiner+"#", "://", ":"+joiner+"//")

// quote gives anyone's text as inline code, in which no markup works, cut to limit characters.
func quote(text string, limit int) string {
	var kept []rune
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Bidi_Control, r):
		case !unicode.IsSpace(r) && !unicode.IsControl(r):
			kept = append(kept, r)
		case len(kept) > 0 && kept[len(kept)-1] != ' ':
			kept = append(kept, ' ')
		}
		if len(kept) > limit {
			kept = append(kept[:limit], '…')
			break
		}
	}
	return "`" + cmp.Or(defused.Replace(strings.TrimSpace(string(kept))), " ") + "`"
}

// unquote takes text that was copied from the bot, or put in backticks to keep its stars from turning bold.
func unquote(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, joiner, ""))
	if inner := strings.Trim(text, "`"); strings.HasPrefix(text, "`") && strings.HasSuffix(text, "`") && !strings.Contains(inner, "`") {
		return strings.TrimSpace(inner)
	}
	return text
}

func alertLine(match subscriptions.Match) string {
	event := match.Event
	_, query := splitDescription(match.Description)
	line := "Match for " + quote(query, labelLength)
	if room := event.Attributes["room"]; room != "" {
		line += " in " + quote(room, labelLength)
	}
	line += " from " + quote(cmp.Or(event.Attributes["author"], event.Source), labelLength)
	text, _ := event.Text()
	line += ": " + quote(cmp.Or(event.Attributes["title"], text, event.Attributes["summary"], event.Type), excerptLength)
	if link := safeLink(event); link != "" {
		line += " [open](" + link + ")"
	}
	return line
}

// safeLink gives the event's web address with all that could end a link or start markup escaped, or nothing.
func safeLink(event schemas.Event) string {
	address, err := url.Parse(event.Attributes["link"])
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil {
		return ""
	}
	// The server attaches the message that a link names, with the bot's right to read it.
	query, _ := url.QueryUnescape(address.RawQuery)
	own := event.Type == chatType && query == "msg="+event.ID
	if !own && (address.Query().Has("msg") || strings.Contains("&"+address.RawQuery, "&msg=")) {
		return ""
	}
	var link strings.Builder
	for _, b := range []byte(address.String()) {
		if b <= ' ' || b > '~' || strings.IndexByte("()[]<>`*|\\\"'", b) >= 0 {
			fmt.Fprintf(&link, "%%%02X", b)
		} else {
			link.WriteByte(b)
		}
	}
	if link.Len() > maxLinkBytes {
		return ""
	}
	return link.String()
}

// pack joins lines into as few posts as the server's limit allows. Their ids follow from origin.
func pack(lines []string, origin ...string) (posts []post) {
	room := 0
	for _, line := range lines {
		units := len(utf16.Encode([]rune(line)))
		if units < room {
			posts[len(posts)-1].Text += "\n" + line
			room -= units + 1
			continue
		}
		posts = append(posts, post{messageID(append(origin, strconv.Itoa(len(posts)))...), line})
		room = rc.MaxTextUnits - units
	}
	return posts
}

func messageID(origin ...string) string { return fmt.Sprintf("hubbub%.12x", digest(origin...)) }

func digest(parts ...string) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return sum[:]
}
