package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"hubbub/processors"
	"hubbub/subscriptions"
	"hubbub/subscriptions/grpcapi"
)

type subscriptionsFlags struct {
	GRPCListen       string `name:"grpc-listen" help:"Address of the gRPC API." default:"127.0.0.1:50051"`
	MaxSubscriptions uint32 `help:"Most subscriptions that one user may have." default:"1000" placeholder:"N"`
}

func (f *subscriptionsFlags) start(_ context.Context, app *app) error {
	if f.MaxSubscriptions == 0 {
		return errors.New("--max-subscriptions must be at least 1")
	}
	if err := startMatcher(app); err != nil {
		return err
	}
	service, err := subscriptions.New(subscriptions.Config{Cluster: app.cluster, MaxPerUser: int(f.MaxSubscriptions), Log: app.log})
	if err != nil {
		return err
	}
	app.subscriptions = service
	app.spawn("subscriptions", service.Run)
	app.addReadiness("subscriptions", func(context.Context) error {
		if !service.Ready() {
			return errors.New("loading")
		}
		return nil
	})
	return f.serveGRPC(app, service)
}

func (f *subscriptionsFlags) serveGRPC(app *app, service *subscriptions.Service) error {
	listener, err := net.Listen("tcp", f.GRPCListen)
	if err != nil {
		return fmt.Errorf("cannot serve gRPC: %w; choose another address with --grpc-listen", err)
	}
	config := app.guards.grpc
	config.Service = service
	app.spawn("gRPC", func(ctx context.Context) error { return grpcapi.Serve(ctx, listener, config) })
	return nil
}

func startMatcher(app *app) error {
	matcher, err := processors.NewMatcher(processors.MatchConfig{
		Cluster: app.cluster, Stream: app.streamOptions(), Metrics: app.metrics, Log: app.log,
	})
	if err != nil {
		return err
	}
	app.spawn("match", matcher.Run)
	app.addReadiness("match", func(context.Context) error { return matcher.Ready() })
	return nil
}
