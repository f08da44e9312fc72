package main

import (
	"context"
	"errors"

	"hubbub/subscriptions/bot"
)

func (f *rocketChatFlags) startBot(_ context.Context, app *app) error {
	if f.URL == "" {
		return errors.New("--rocketchat-bot needs --rocketchat-url")
	}
	account, err := f.clientOptions()
	if err != nil {
		return err
	}
	chatBot, err := bot.New(bot.Config{
		Account: account, Service: app.subscriptions, Cluster: app.cluster, Instance: app.instance, SessionTimeout: app.sessionTimeout, Log: app.log,
	})
	if err != nil {
		return err
	}
	app.spawn("bot", chatBot.Run)
	return nil
}
