// Package rocketchat is a client for Rocket.Chat 6 to 9. It uses the realtime
// API (DDP) only to log in and to subscribe, as version 9 dropped most of its
// methods, and REST for all else.
package rocketchat

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	defaultHeartbeat = 15 * time.Second
	// answerTimeout bounds a dial, a login on the socket and a subscription.
	answerTimeout = 30 * time.Second
)

// Options say how to reach a server, and as whom.
type Options struct {
	// URL is the server's address, in any form that ParseURL takes.
	URL string
	// User and Password log in, unless Token, a personal access token, is set.
	User, Password, Token string
	// CA holds PEM certificates to trust beside the system's.
	CA string
	// Proxy is an http:// or socks5:// address. Without it, HTTPS_PROXY and its kin apply.
	Proxy string
	// Heartbeat is the time between pings; a socket is given up after three of silence.
	Heartbeat time.Duration
	// OnUnreadable is called for each frame or message that had to be skipped.
	OnUnreadable func()
}

// A Client is safe for concurrent use. Its calls wait for rate limits and log in
// again when a token expires; all other faults are the caller's to retry.
type Client struct {
	base    *url.URL
	options Options
	http    *http.Client
	dialer  *websocket.Dialer
	routes  turnstiles

	loggingIn chan struct{} // held during a login, so that only one is under way

	mu          sync.Mutex
	credentials credentials
	dated       time.Time // the last Date header
	datedAt     time.Time // when it came
}

// New checks the options. It does not dial.
func New(options Options) (*Client, error) {
	base, err := ParseURL(options.URL)
	if err != nil {
		return nil, err
	}
	if options.Token == "" && (options.User == "" || options.Password == "") {
		return nil, errors.New("give a user and a password, or a personal access token")
	}
	roots, err := ParseCA(options.CA)
	if err != nil {
		return nil, err
	}
	proxy, err := ParseProxy(options.Proxy)
	if err != nil {
		return nil, err
	}
	options.Heartbeat = cmp.Or(options.Heartbeat, defaultHeartbeat)
	if options.OnUnreadable == nil {
		options.OnUnreadable = func() {}
	}
	dial := (&net.Dialer{Timeout: answerTimeout}).DialContext
	return &Client{
		base:    base,
		options: options,
		http: &http.Client{
			Transport: &http.Transport{
				Proxy: proxy, DialContext: dial, TLSClientConfig: &tls.Config{RootCAs: roots},
				TLSHandshakeTimeout: answerTimeout, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 8,
			},
			// A redirect would carry the token to whichever host it names.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		dialer: &websocket.Dialer{
			Proxy: proxy, NetDialContext: dial, TLSClientConfig: &tls.Config{RootCAs: roots},
			HandshakeTimeout: answerTimeout, ReadBufferSize: 64 << 10,
		},
		loggingIn:   make(chan struct{}, 1),
		credentials: credentials{token: options.Token},
	}, nil
}

// Close drops idle connections. Sockets are closed by their owners.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// URL gives the server's address in its plain form, without a trailing slash.
func (c *Client) URL() string { return c.base.String() }

// Clock estimates the server's time from its last answer, erring early by up to
// a second. It is zero before the first answer.
func (c *Client) Clock() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dated.IsZero() {
		return time.Time{}
	}
	return c.dated.Add(time.Since(c.datedAt))
}

// Link gives the address at which people see a message.
func (c *Client) Link(room Room, messageID string) string {
	kind := "/group/"
	if room.Type == Public {
		kind = "/channel/"
	}
	return c.URL() + kind + url.PathEscape(room.Name) + "?msg=" + url.QueryEscape(messageID)
}

// ParseURL reads a server's address as people give it: that of its page, its
// socket or its REST API, under a sub-path or not. No scheme means https.
func ParseURL(address string) (*url.URL, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	// No error repeats the address, which may hold a password.
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return nil, errors.New("the URL must look like https://chat.example.org")
	}
	scheme := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}[parsed.Scheme]
	switch {
	case scheme == "":
		return nil, errors.New("the URL must start with https://, http://, wss:// or ws://")
	case parsed.User != nil:
		return nil, errors.New("the URL must not hold a user or password; they have settings of their own")
	case parsed.RawQuery != "" || parsed.Fragment != "":
		return nil, errors.New("the URL must end before the ? or #")
	}
	path := strings.TrimRight(parsed.Path, "/")
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/websocket"), "/api/v1")
	return &url.URL{Scheme: scheme, Host: strings.ToLower(parsed.Host), Path: path}, nil
}

// ParseCA gives the system's certificates plus those in pem, or nil if pem is empty.
func ParseCA(pem string) (*x509.CertPool, error) {
	if pem == "" {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM([]byte(pem)) {
		return nil, errors.New("the CA must be given as PEM, starting with -----BEGIN CERTIFICATE-----")
	}
	return roots, nil
}

// ParseProxy reads a proxy's address. An empty one leaves the choice to the environment.
func ParseProxy(address string) (func(*http.Request) (*url.URL, error), error) {
	if address == "" {
		return http.ProxyFromEnvironment, nil
	}
	proxy, err := url.Parse(address)
	if err != nil || proxy.Hostname() == "" || proxy.Scheme != "http" && proxy.Scheme != "socks5" {
		return nil, errors.New("the proxy must look like http://host:3128 or socks5://host:1080")
	}
	return http.ProxyURL(proxy), nil
}
