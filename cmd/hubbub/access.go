package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"hubbub/internal/access"
	"hubbub/internal/certs"
	"hubbub/subscriptions"
	"hubbub/subscriptions/grpcapi"
)

type accessFlags struct {
	Token        string   `help:"An administrator's token. Use the variable, which other users cannot see." placeholder:"SECRET"`
	TokensFile   string   `help:"File with a name, a token and its rights on each line; see hubbub token." placeholder:"FILE"`
	PrivateCloud bool     `help:"Ask for a token also to view the cloud."`
	AllowOpen    bool     `help:"Serve beyond loopback without tokens. Whoever can connect may then do everything."`
	AllowedHosts []string `help:"Names that lead here beside localhost, as through a proxy." placeholder:"HOST"`
	TLSCert      string   `name:"tls-cert" help:"PEM certificate for --listen and --grpc-listen." placeholder:"FILE"`
	TLSKey       string   `name:"tls-key" help:"Its key." placeholder:"FILE"`
	GRPCClientCA string   `name:"grpc-client-ca" help:"PEM certificates that verify gRPC clients, which then need no token." placeholder:"FILE"`
}

// guards are what stands before a process's ports.
type guards struct {
	web    access.Policy
	webTLS *tls.Config // nil for plain HTTP
	grpc   grpcapi.Config
}

func (g guards) scheme() string {
	if g.webTLS != nil {
		return "https"
	}
	return "http"
}

func (c *runCommand) guards() (g guards, err error) {
	f := c.Access
	tokens, err := access.LoadTokens(f.Token, f.TokensFile)
	if err != nil {
		return g, err
	}
	if f.PrivateCloud && tokens == nil {
		return g, errors.New("--private-cloud needs --token or --tokens-file")
	}
	if err := c.refuseOpen(tokens != nil); err != nil {
		return g, err
	}
	g.web = access.Policy{
		Tokens: tokens, PrivateCloud: f.PrivateCloud,
		CheckHosts: !access.IsExposed(c.Listen) || len(f.AllowedHosts) > 0, AllowedHosts: f.AllowedHosts,
	}
	if tokens != nil || f.GRPCClientCA != "" {
		g.grpc = grpcapi.Config{Caller: provenCaller(tokens), Options: tokens.Interceptors()}
	}

	files := certs.Files{CA: f.GRPCClientCA, Cert: f.TLSCert, Key: f.TLSKey, FlagPrefix: "--tls-"}
	if !files.Given() {
		return g, nil
	}
	grpcTLS, err := files.Server("h2")
	if err != nil {
		return g, err
	}
	g.grpc.Options = append(g.grpc.Options, grpc.Creds(credentials.NewTLS(grpcTLS)))
	// Browsers would ask for a client certificate, and routers lose WebSockets over HTTP/2.
	files.CA = ""
	g.webTLS, err = files.Server("http/1.1")
	return g, err
}

func (c *runCommand) refuseOpen(hasTokens bool) error {
	const remedy = "set HUBBUB_TOKEN or --tokens-file, or say --allow-open"
	switch {
	case c.Access.AllowOpen:
	case len(c.Kafka.Brokers) == 0 && access.IsExposed(c.KafkaListen):
		return fmt.Errorf("--kafka-listen %s is beyond loopback, and the embedded broker checks nobody; use --brokers, or say --allow-open", c.KafkaListen)
	case hasTokens:
	case access.IsExposed(c.Listen):
		return fmt.Errorf("--listen %s is beyond loopback, where anyone could change and read everything; %s", c.Listen, remedy)
	case slices.Contains(c.Roles, "subscriptions") && c.Access.GRPCClientCA == "" && access.IsExposed(c.Subscriptions.GRPCListen):
		return fmt.Errorf("--grpc-listen %s is beyond loopback, where anyone could read the chat; %s", c.Subscriptions.GRPCListen, remedy)
	}
	return nil
}

// provenCaller ignores the metadata by which clients name themselves.
func provenCaller(tokens *access.Tokens) grpcapi.Caller {
	return func(ctx context.Context) (subscriptions.Owner, error) {
		caller, err := tokens.Identify(ctx)
		if group, user, grouped := strings.Cut(caller.Name, "/"); grouped {
			return subscriptions.Owner{Group: group, User: user}, err
		}
		return subscriptions.Owner{Group: "default", User: caller.Name}, err
	}
}
