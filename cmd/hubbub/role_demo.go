package main

import "context"

type demoFlags struct{}

func (f *demoFlags) start(_ context.Context, _ *app) error { return nil }
