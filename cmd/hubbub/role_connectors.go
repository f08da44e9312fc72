package main

import (
	"context"

	"hubbub/connectors"
	"hubbub/connectors/outbox"
	"hubbub/connectors/rocketchat"
	"hubbub/connectors/rss"
	"hubbub/schemas"
)

type connectorsFlags struct {
	SecretsDir string `help:"Folder whose files a connector's config may refer to." type:"existingdir" placeholder:"DIR"`

	RocketChat rocketChatFlags `embed:"" prefix:"rocketchat-" group:"Rocket.Chat"`
}

// plugins lists the kinds of connector.
func (f *connectorsFlags) plugins(app *app) ([]connectors.Plugin, error) {
	return []connectors.Plugin{
		rocketchat.Plugin(schemas.NewRegistry(app.registryURL), app.metrics),
		outbox.Plugin(app.metrics),
		rss.Plugin(),
	}, nil
}

// declarations lists the connectors that flags ask for.
func (f *connectorsFlags) declarations(_ *app) ([]connectors.Declaration, error) {
	declared, err := f.RocketChat.declarations()
	if err != nil {
		return nil, err
	}
	return declared, nil
}

func (f *connectorsFlags) start(_ context.Context, app *app) error {
	plugins, err := f.plugins(app)
	if err != nil {
		return err
	}
	declared, err := f.declarations(app)
	if err != nil {
		return err
	}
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
