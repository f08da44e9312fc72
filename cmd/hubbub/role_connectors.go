package main

import (
	"context"

	"hubbub/connectors"
)

type connectorsFlags struct {
	SecretsDir string `help:"Folder whose files a connector's config may refer to." type:"existingdir" placeholder:"DIR"`
}

// plugins lists the kinds of connector.
func (f *connectorsFlags) plugins(_ *app) ([]connectors.Plugin, error) {
	return []connectors.Plugin{}, nil
}

// declarations lists the connectors that flags ask for.
func (f *connectorsFlags) declarations(_ *app) ([]connectors.Declaration, error) {
	var declared []connectors.Declaration
	return declared, nil
}

func (f *connectorsFlags) start(_ context.Context, _ *app) error { return nil }
