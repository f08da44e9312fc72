package main

import (
	"context"

	"hubbub/connectors"
	"hubbub/connectors/rocketchat"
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

func (f *connectorsFlags) start(_ context.Context, _ *app) error { return nil }
