package main

type countCommand struct{}
