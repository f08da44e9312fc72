package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"hubbub/connectors"
	"hubbub/connectors/rocketchat"
	rc "hubbub/internal/rocketchat"
)

// rocketChatFlags name the account that the connector and the bot share.
type rocketChatFlags struct {
	URL      string   `help:"Read this Rocket.Chat server." placeholder:"URL"`
	Channels []string `help:"Rooms to read; * is every public room that the account has joined." default:"*" placeholder:"ROOM"`
	User     string   `help:"The account's name." placeholder:"NAME"`
	Password string   `help:"Its password. Use the variable, which other users cannot see." placeholder:"SECRET"`
	Token    string   `help:"A personal access token, in place of user and password." placeholder:"SECRET"`
	Since    string   `help:"Leave out older messages (default: read all history)." placeholder:"YYYY-MM-DD"`
	CA       string   `name:"ca" help:"PEM certificates to trust beside the system's." type:"existingfile" placeholder:"FILE"`
	Proxy    string   `help:"An http:// or socks5:// proxy (default: HTTPS_PROXY)." placeholder:"URL"`
	Bot      bool     `help:"Let the account answer direct messages: people subscribe there, and get their matches."`
}

// clientOptions names the faulty flag, where the connector would name its field.
func (f *rocketChatFlags) clientOptions() (rc.Options, error) {
	options := rc.Options{URL: f.URL, User: strings.TrimSpace(f.User), Password: f.Password, Token: strings.TrimSpace(f.Token), Proxy: f.Proxy}
	if _, err := rc.ParseURL(f.URL); err != nil {
		return options, fmt.Errorf("--rocketchat-url: %w", err)
	}
	if options.Token == "" && (options.User == "" || options.Password == "") {
		return options, errors.New("--rocketchat-url needs an account: set HUBBUB_ROCKETCHAT_USER and HUBBUB_ROCKETCHAT_PASSWORD, or HUBBUB_ROCKETCHAT_TOKEN")
	}
	if _, err := rc.ParseProxy(f.Proxy); err != nil {
		return options, fmt.Errorf("--rocketchat-proxy: %w", err)
	}
	if f.CA == "" {
		return options, nil
	}
	pem, err := os.ReadFile(f.CA)
	if options.CA = string(pem); err == nil {
		_, err = rc.ParseCA(options.CA)
	}
	if err != nil {
		return options, fmt.Errorf("--rocketchat-ca: %w", err)
	}
	return options, nil
}

func (f *rocketChatFlags) declarations() ([]connectors.Declaration, error) {
	if f.URL == "" {
		return nil, nil
	}
	options, err := f.clientOptions()
	if err != nil {
		return nil, err
	}
	return []connectors.Declaration{rocketchat.Declare(options, f.Channels, f.Since)}, nil
}
