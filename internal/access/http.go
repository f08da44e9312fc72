package access

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"hubbub/internal/topics"
)

const (
	sessionCookie  = "hubbub-session"
	sessionSeconds = 400 * 24 * 60 * 60 // the longest that browsers allow; a wall screen signs in once
)

// Policy is what a web server enforces.
type Policy struct {
	// Tokens is nil where nobody needs one.
	Tokens *Tokens
	// PrivateCloud makes viewing need a token too.
	PrivateCloud bool
	Topics       topics.Names
	// CheckHosts refuses requests for any name but localhost and AllowedHosts.
	CheckHosts   bool
	AllowedHosts []string
}

// Guard passes on the requests that the policy allows.
func (p Policy) Guard(next http.Handler) http.Handler {
	if p.Tokens != nil {
		routes := http.NewServeMux()
		for pattern, right := range routeRights(p.Topics, p.PrivateCloud) {
			routes.Handle(pattern, p.require(right, next))
		}
		routes.HandleFunc("POST /api/session", p.signIn)
		next = routes
	}
	sameOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.CheckHosts && !p.isOurName(r.Host):
			refuse(w, http.StatusForbidden, fmt.Sprintf("this server does not go by the name %.200q: add it to --allowed-hosts", hostName(r.Host)))
		case sameOrigin.Check(r) != nil:
			refuse(w, http.StatusForbidden, "a page from another origin cannot change anything")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOurName stops DNS rebinding, by which a foreign page gets its own name to lead here. An address cannot be rebound.
func (p Policy) isOurName(host string) bool {
	name := hostName(host)
	if _, err := netip.ParseAddr(name); err == nil || name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return true
	}
	return slices.ContainsFunc(p.AllowedHosts, func(allowed string) bool { return allowed == "*" || hostName(allowed) == name })
}

// hostName takes a name, with or without a scheme and a port.
func hostName(host string) string {
	if _, rest, isURL := strings.Cut(host, "://"); isURL {
		host, _, _ = strings.Cut(rest, "/")
	}
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: strings.TrimSpace(host)}).Hostname()), ".")
}

func (p Policy) require(right Rights, next http.Handler) http.Handler {
	if right == Public {
		return next
	}
	// A Basic challenge makes a browser open its own prompt, in place of the page's.
	challenge := `Basic realm="hubbub"`
	if right == View || right == Moderate {
		challenge = `Bearer realm="hubbub"`
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := r.Header.Get("Authorization")
		caller, known := p.Tokens.authorized(header)
		if cookie, err := r.Cookie(sessionCookie); !known && err == nil {
			// A session with too few rights gets 401, so that the page asks for a better token.
			caller, _ = p.Tokens.find("session ", cookie.Value)
		}
		switch {
		case caller.Rights.has(right):
			next.ServeHTTP(w, r)
		case known:
			refuse(w, http.StatusForbidden, caller.lacks(right))
		default:
			w.Header().Set("WWW-Authenticate", challenge)
			refuse(w, http.StatusUnauthorized, missingToken(header != "", right))
		}
	})
}

func missingToken(sent bool, right Rights) string {
	if sent {
		return "the token is not known"
	}
	return fmt.Sprintf("this needs a token with the right %q, as Bearer or as the Basic password", right)
}

// signIn trades a token for a cookie, as a browser's WebSocket can send no header.
func (p Policy) signIn(w http.ResponseWriter, r *http.Request) {
	var body struct{ Token string }
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 4<<10)).Decode(&body); err != nil {
		refuse(w, http.StatusBadRequest, `send {"token":"…"}`)
		return
	}
	if _, known := p.Tokens.find("token ", body.Token); !known {
		refuse(w, http.StatusUnauthorized, missingToken(true, View))
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: sessionCookie, Value: sessionOf(body.Token), Path: "/", MaxAge: sessionSeconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
	w.WriteHeader(http.StatusNoContent)
}

// refuse words the cause for the gateway's clients, and for those of Connect and the registry.
func refuse(w http.ResponseWriter, status int, cause string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": cause, "error_code": status, "message": cause}) // the client has left
}

// IsExposed tells whether other machines could reach a listener on the address. None can where it cannot be opened.
func IsExposed(address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && !resolved.IP.IsLoopback()
}
