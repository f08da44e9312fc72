package main

import (
	"context"

	"hubbub/internal/demo"
)

func startDemo(_ context.Context, app *app) error {
	app.spawn("demo", func(ctx context.Context) error {
		return demo.Play(ctx, app.cluster, app.registry, app.log)
	})
	return nil
}
