package text

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

var (
	// plainEndings make a name a domain by themselves. Most others also end file names
	// (main.py, lib.rs) or follow a full stop that lacks its space (done.it), and need a path.
	plainEndings = strings.Fields(`com org net edu gov info biz io dev ai co eu uk us de ch at fr nl ru cn jp br ca au nz
		se dk fi cz ua kr tw tv gg ly xyz cloud chat example`)
	namesLikeDomains = strings.Fields("asp.net ado.net vb.net ml.net c.net paint.net socket.io rocket.chat java.io java.net system.io system.net")
	// opaqueSchemes are those without "//".
	opaqueSchemes = strings.Fields("mailto tel magnet xmpp urn")
)

func isSchemePart(r rune) bool {
	return r < utf8.RuneSelf && isASCIIAlphanumeric(byte(r)) || r == '+'
}

func isHostPart(r rune) bool { return isSpacedWordPart(r) || r == '.' || r == '-' }

func isMailboxPart(r rune) bool {
	return isHostPart(r) || r == '_' || r == '+' || r == '%' || r == '\''
}

// url drops the URL whose scheme ends at a colon.
func (s *markupScanner) url(colon int) int {
	start, rest := colon-suffixLength(s.text[s.copied:colon], isSchemePart), s.text[colon+1:]
	if strings.HasPrefix(rest, "//") {
		host := colon + len("://")
		return s.drop(start, s.urlEnd(host+prefixLength(s.text[host:], isHostPart)))
	}
	if scheme := s.text[start:colon]; isURLPart(firstRune(rest)) && (slices.Contains(opaqueSchemes, scheme) || scheme == "data" && isDataURL(rest)) {
		return s.drop(start, s.urlEnd(colon))
	}
	return 0
}

func isDataURL(rest string) bool {
	return strings.HasPrefix(rest, "image/") || strings.HasPrefix(rest, "text/") || strings.HasPrefix(rest, "application/")
}

// urlEnd finds the end of a URL from the end of its host. Chinese and Japanese text may
// be part of a path, but directly after the host it is the sentence going on.
func (s *markupScanner) urlEnd(hostEnd int) int {
	rest := s.text[hostEnd:]
	if isIdeographic(firstRune(rest)) {
		return hostEnd
	}
	previous := rune(0)
	for i, r := range rest {
		proseResumes := isIdeographic(r) && previous < utf8.RuneSelf && isASCIIAlphanumeric(byte(previous))
		if !isURLPart(r) || proseResumes || s.inLabel && strings.HasPrefix(rest[i:], "](") {
			return hostEnd + i
		}
		previous = r
	}
	return len(s.text)
}

func isURLPart(r rune) bool {
	return !unicode.IsSpace(r) && r != utf8.RuneError && !strings.ContainsRune("<>|\"`，。、！？；（）「」【】", r) && (r < '‼' || !isEmoji(r))
}

func (s *markupScanner) mentionOrMail(at int) int {
	if !isSpacedWordPart(lastRune(strings.TrimRight(s.text[s.copied:at], "_"))) {
		return s.name(at)
	}
	host := prefixLength(s.text[at+1:], isHostPart)
	if host == 0 {
		return 0
	}
	return s.drop(at-suffixLength(s.text[s.copied:at], isMailboxPart), at+1+host)
}

// path drops /etc/hosts, ~/notes and ./configure, which are code without the backticks.
func (s *markupScanner) path(slash int) int {
	start := slash - suffixLength(s.text[s.copied:slash], func(r rune) bool { return r == '.' || r == '~' })
	if start > 0 && !strings.ContainsRune(" \t\n(\"'=", rune(s.text[start-1])) || slash-start > len("..") {
		return 0
	}
	rest := s.text[slash+1:]
	name := prefixLength(rest, func(r rune) bool { return isHostPart(r) || r == '_' })
	nested := strings.HasPrefix(rest[name:], "/") && isHostPart(firstRune(rest[name+1:]))
	if name == 0 || start == slash && !nested {
		return 0
	}
	return s.drop(start, s.urlEnd(slash+1+name))
}

// bareDomain drops an address without a scheme, given the first dot of its host.
func (s *markupScanner) bareDomain(dot int) int {
	if dot < s.noHostBefore || !isSpacedWordPart(firstRune(s.text[dot+1:])) {
		return 0
	}
	start := dot - suffixLength(s.text[s.copied:dot], func(r rune) bool { return r != '.' && isHostPart(r) })
	end := dot
	for strings.HasPrefix(s.text[end:], ".") && isSpacedWordPart(firstRune(s.text[end+1:])) {
		end += 1 + prefixLength(s.text[end+1:], func(r rune) bool { return r != '.' && isHostPart(r) })
	}
	s.noHostBefore = end
	next := firstRune(s.text[end:])
	if start == dot || strings.ContainsRune("@+", next) {
		return 0
	}
	hasPath := next == '/' || strings.ContainsRune(":?#", next) && isSpacedWordPart(firstRune(s.text[end+1:]))
	if !isDomain(strings.ToLower(s.text[start:end]), hasPath) {
		return 0
	}
	if hasPath {
		end = s.urlEnd(end)
	}
	return s.drop(start, end)
}

func isDomain(host string, hasPath bool) bool {
	ending := host[strings.LastIndexByte(host, '.')+1:]
	switch {
	case slices.Contains(namesLikeDomains, host):
		return false
	case strings.HasPrefix(host, "www."), slices.Contains(plainEndings, ending):
		return true
	case !hasPath:
		return false
	case strings.Count(host, ".") == 3 && strings.Trim(host, ".0123456789") == "":
		return true
	default:
		_, registered := publicsuffix.PublicSuffix("a." + ending)
		return registered
	}
}
