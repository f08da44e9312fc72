package main

import "context"

type registryFlags struct{}

func (f *registryFlags) start(_ context.Context, _ *app) error { return nil }
