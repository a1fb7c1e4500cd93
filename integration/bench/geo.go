package main

func geoCases() []Case { return nil }
