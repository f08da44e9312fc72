package main

// moderationCommands are embedded in the command line, so each field is a command.
type moderationCommands struct{}
