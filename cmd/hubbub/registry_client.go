package main

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"

	"hubbub/internal/certs"
	"hubbub/internal/reload"
	"hubbub/schemas"
)

type registryFlags struct {
	URL          string `name:"schema-registry" help:"Schema registry. Without it: the built-in one of hubbub run." placeholder:"URL"`
	CA           string `name:"schema-registry-ca" help:"PEM certificates that verify an https:// address." placeholder:"FILE"`
	Cert         string `name:"schema-registry-cert" help:"PEM client certificate." placeholder:"FILE"`
	Key          string `name:"schema-registry-key" help:"Its key." placeholder:"FILE"`
	User         string `name:"schema-registry-user" help:"User for basic authentication." placeholder:"NAME"`
	Password     string `name:"schema-registry-password" help:"Its password, or a token of the built-in registry." placeholder:"SECRET"`
	PasswordFile string `name:"schema-registry-password-file" help:"A file that holds the password." placeholder:"FILE"`
}

func (f registryFlags) client() (*schemas.Registry, error) {
	secured, err := certs.Files{CA: f.CA, Cert: f.Cert, Key: f.Key, FlagPrefix: "--schema-registry-"}.Client()
	if err != nil {
		return nil, err
	}
	password, err := reload.Secret("--schema-registry-password", f.Password, f.PasswordFile)
	if err != nil {
		return nil, err
	}
	transport := registryTransport{secured.Transport(), secured, cmp.Or(f.User, "hubbub"), password}
	return schemas.NewRegistry(f.URL, schemas.WithHTTPClient(&http.Client{Transport: transport})), nil
}

type registryTransport struct {
	next     http.RoundTripper
	secured  *certs.Client
	user     string
	password func() string
}

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	// A redirect to another server does not get the password.
	if password := t.password(); password != "" && request.URL.Host == first.URL.Host {
		request = request.Clone(request.Context())
		request.SetBasicAuth(t.user, password)
	}
	response, err := t.next.RoundTrip(request)
	return response, t.secured.Explain(err)
}

// inProcess lets a process use its own registry without a port, a certificate or a token.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Body = cmp.Or[io.ReadCloser](request.Body, http.NoBody)
	answer := httptest.NewRecorder()
	p.ServeHTTP(answer, request)
	return answer.Result(), nil
}
