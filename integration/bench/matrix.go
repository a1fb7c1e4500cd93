package main

func operationCases() []Case { return nil }
