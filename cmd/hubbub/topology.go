package main

import (
	"fmt"

	"hubbub/internal/topics"
	"hubbub/processors"
)

type topologyCommand struct {
	Format      string `help:"One of ${enum}." enum:"text,mermaid" default:"text"`
	TopicPrefix string `help:"Start of every topic and group name." default:"hubbub"`
}

func (c *topologyCommand) Run() error {
	topology := processors.Describe(topics.WithPrefix(c.TopicPrefix))
	printed := topology.Text()
	if c.Format == "mermaid" {
		printed = topology.Mermaid()
	}
	_, err := fmt.Print(printed)
	return err
}
