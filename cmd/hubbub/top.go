package main

type topCommand struct{}
