package main

import "context"

type subscriptionsFlags struct {
	GRPCListen string `name:"grpc-listen" help:"Address of the gRPC API." default:"127.0.0.1:50051"`
}

func (f *subscriptionsFlags) start(_ context.Context, _ *app) error { return nil }
