package main

type matchCommand struct{}
