package main

import (
	"context"

	"hubbub/connectors"
	"hubbub/connectors/outbox"
	"hubbub/connectors/rocketchat"
	"hubbub/connectors/rss"
)

type connectorsFlags struct {
	SecretsDir string `help:"Folder whose files a connector's config may refer to." type:"existingdir" placeholder:"DIR"`

	RocketChat rocketChatFlags `embed:"" prefix:"rocketchat-" group:"Rocket.Chat"`
}

func (f *connectorsFlags) start(_ context.Context, app *app) error {
	declared, err := f.RocketChat.declarations()
	if err != nil {
		return err
	}
	plugins := []connectors.Plugin{rocketchat.Plugin(app.registry, app.metrics), outbox.Plugin(app.metrics), rss.Plugin()}
	runtime, err := connectors.New(connectors.Options{
		Cluster: app.cluster, Plugins: plugins, Declared: declared, Sole: app.broker != nil, SecretsDir: f.SecretsDir,
		Instance: app.instance, SessionTimeout: app.sessionTimeout, Version: version, Metrics: app.metrics, Log: app.log,
	})
	if err != nil {
		return err
	}
	runtime.Mount(app.mux)
	app.addReadiness("connectors", runtime.Ready)
	app.spawn("connectors", runtime.Run)
	return nil
}
