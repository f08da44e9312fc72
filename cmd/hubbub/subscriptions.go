package main

// subscriptionCommands are embedded in the command line, so each field is a command.
type subscriptionCommands struct{}
