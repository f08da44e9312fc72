package main

import "context"

type connectorsFlags struct{}

func (f *connectorsFlags) start(_ context.Context, _ *app) error { return nil }
