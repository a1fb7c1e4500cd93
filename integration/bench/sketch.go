package main

func sketchCases() []Case { return nil }
