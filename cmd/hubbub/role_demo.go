package main

import (
	"context"

	"hubbub/internal/demo"
	"hubbub/schemas"
)

type demoFlags struct{}

func (f *demoFlags) start(_ context.Context, app *app) error {
	app.spawn("demo", func(ctx context.Context) error {
		return demo.Play(ctx, app.cluster, schemas.NewRegistry(app.registryURL), app.log)
	})
	return nil
}
