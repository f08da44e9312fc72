package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"hubbub/subscriptions"
	"hubbub/subscriptions/grpcapi"
)

// grpcFlags say where a running Hubbub's gRPC API is, and who is calling.
type grpcFlags struct {
	GRPC  string `name:"grpc" help:"Address of a running Hubbub's gRPC API." default:"127.0.0.1:50051"`
	User  string `help:"Whose subscriptions (default: your login name)." placeholder:"NAME"`
	Group string `help:"The user's group." default:"default"`
}

// dialOptions gives what the connection needs beyond plain text.
func (f grpcFlags) dialOptions() ([]grpc.DialOption, error) { return nil, nil }

// call runs use with a client, and words its errors for people.
func (f grpcFlags) call(ctx context.Context, use func(*grpcapi.Client) error) error {
	options, err := f.dialOptions()
	if err != nil {
		return err
	}
	owner := subscriptions.Owner{Group: f.Group, User: cmp.Or(f.User, os.Getenv("USER"), os.Getenv("USERNAME"), "default")}
	client, err := grpcapi.Dial(f.GRPC, owner, options...)
	if err != nil {
		return err
	}
	defer client.Close()
	err = use(client)
	answer, ok := errors.AsType[interface {
		error
		GRPCStatus() *status.Status
	}](err)
	if !ok || ctx.Err() != nil {
		return err
	}
	switch message := answer.GRPCStatus().Message(); answer.GRPCStatus().Code() {
	case codes.Unavailable:
		return fmt.Errorf("no answer from Hubbub at %s: %s; start hubbub run, or name yours with --grpc", f.GRPC, message)
	case codes.NotFound:
		return fmt.Errorf("%s for the user %s; see hubbub subscriptions", message, owner.User)
	default:
		return errors.New(message)
	}
}
