package access

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"hubbub/internal/reload"
)

// Nothing slows down guessing, so a token must be too long for it.
const minTokenLength = 16

// These characters pass through headers, URLs and shells unchanged.
var tokenCharacters = regexp.MustCompile(`^[\w.~+/=-]+$`)

// Tokens knows the callers. A nil *Tokens stands for a server that is open to all.
type Tokens struct {
	fixed holders
	file  *reload.Value[holders]
}

// holders are looked up by digest, so that the time taken says nothing about a token.
type holders map[[sha256.Size]byte]Caller

func digest(kind, secret string) [sha256.Size]byte { return sha256.Sum256([]byte(kind + secret)) }

// sessionOf gives a token's cookie. Browsers send cookies to every port of a host, so it is not the token itself.
func sessionOf(token string) string {
	sum := digest("cookie for ", token)
	return hex.EncodeToString(sum[:])
}

func (h holders) add(token string, caller Caller) error {
	if len(token) < minTokenLength || !tokenCharacters.MatchString(token) {
		return fmt.Errorf("a token is at least %d letters, digits or ._~+/=-; `hubbub token` makes one", minTokenLength)
	}
	if other, taken := h[digest("token ", token)]; taken && other != caller {
		return errors.New("an earlier line has the same token")
	}
	h[digest("token ", token)] = caller
	h[digest("session ", sessionOf(token))] = Caller{caller.Name, caller.Rights & (View | Moderate)}
	return nil
}

// LoadTokens takes an administrator's token and a file of tokens. With neither it gives nil.
func LoadTokens(adminToken, path string) (*Tokens, error) {
	if adminToken == "" && path == "" {
		return nil, nil
	}
	tokens := &Tokens{fixed: holders{}}
	if adminToken != "" {
		if err := tokens.fixed.add(strings.TrimSpace(adminToken), Caller{"admin", Admin}); err != nil {
			return nil, fmt.Errorf("--token: %w", err)
		}
	}
	if path != "" {
		var err error
		if tokens.file, err = reload.Files(parseTokens, path); err != nil {
			return nil, fmt.Errorf("--tokens-file %s: %w", path, err)
		}
	}
	return tokens, nil
}

// parseTokens never quotes a line, as any part of it may be a secret.
func parseTokens(contents [][]byte) (holders, error) {
	text, err := reload.Text(contents[0])
	if err != nil {
		return nil, err
	}
	found := holders{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, isSeparator)
		if len(fields) == 0 || fields[0] == "sep=" || len(fields) > 1 && strings.EqualFold(fields[1], "token") {
			continue
		}
		if err := found.addLine(fields); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return found, nil
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"|`, r) }

func (h holders) addLine(fields []string) error {
	if len(fields) < 3 {
		return errors.New("write a name, a token and its rights; a comment starts with #")
	}
	caller := Caller{Name: fields[0], Rights: View}
	for i, name := range fields[2:] {
		right, known := rightsByName[strings.ToLower(name)]
		if !known {
			return fmt.Errorf("right number %d is not known: use %s", i+1, rightNames())
		}
		caller.Rights |= right
	}
	return h.add(fields[1], caller)
}

// Line gives a line for a tokens file. The rights are separated by commas.
func Line(name, token, rights string) (string, error) {
	if name == "" || strings.ContainsFunc(name, isSeparator) || strings.Contains(name, "#") {
		return "", errors.New(`a name has no spaces, and none of , ; " | #`)
	}
	return name + " " + token + " " + rights, holders{}.addLine(append([]string{name, token}, strings.Split(rights, ",")...))
}

func (t *Tokens) find(kind, secret string) (Caller, bool) {
	key := digest(kind, secret)
	caller, found := t.fixed[key]
	if !found && t.file != nil {
		caller, found = t.file.Get()[key]
	}
	return caller, found
}

// authorized reads an Authorization header: a Bearer token, or a token as the Basic password of any user.
func (t *Tokens) authorized(header string) (Caller, bool) {
	scheme, token, _ := strings.Cut(header, " ")
	switch token = strings.TrimSpace(token); strings.ToLower(scheme) {
	case "bearer":
	case "basic":
		decoded, _ := base64.StdEncoding.DecodeString(token)
		_, token, _ = strings.Cut(string(decoded), ":")
	default:
		return Caller{}, false
	}
	return t.find("token ", token)
}
