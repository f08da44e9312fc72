package main

import "context"

type gatewayFlags struct{}

func (f *gatewayFlags) start(_ context.Context, _ *app) error { return nil }
