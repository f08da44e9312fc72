package main

type deadLettersCommand struct{}
