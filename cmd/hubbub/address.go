package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"hubbub/gateway"
	"hubbub/internal/certs"
)

const defaultURL = "http://127.0.0.1:8080"

// gatewayAddress says where a command finds a running Hubbub.
type gatewayAddress struct {
	URL   string `help:"Address of a running Hubbub." default:"http://127.0.0.1:8080"`
	Token string `help:"A token, if it asks for one." placeholder:"SECRET"`
	CA    string `name:"ca" help:"PEM certificates that verify an https:// address." placeholder:"FILE"`
}

func (a gatewayAddress) client() (gateway.Client, error) {
	secured, err := certs.Files{CA: a.CA, FlagPrefix: "--"}.Client()
	if err != nil {
		return gateway.Client{}, err
	}
	return gateway.Client{URL: a.URL, Token: strings.TrimSpace(a.Token), HTTP: &http.Client{Transport: secured.Transport()}}, nil
}

// readyCommand is the health check of an image that has no curl.
type readyCommand struct {
	Address gatewayAddress `embed:""`
}

func (c *readyCommand) Run(ctx context.Context) error {
	client, err := c.Address.client()
	if err == nil {
		err = client.Ready(ctx)
	}
	if err == nil {
		fmt.Println("ready")
	}
	return err
}
