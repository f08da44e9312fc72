package main

import "context"

type inboxFlags struct{}

func (f *inboxFlags) start(_ context.Context, _ *app) error { return nil }
