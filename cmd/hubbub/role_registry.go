package main

import (
	"context"

	"hubbub/internal/registry"
)

func startRegistry(_ context.Context, app *app) error {
	server, err := registry.New(app.cluster, app.log)
	if err != nil {
		return err
	}
	server.Mount(app.mux)
	app.addReadiness("built-in registry", server.Ready)
	app.spawn("built-in registry", server.Run)
	return nil
}
