package main

var streamPackage = pkg{Name: "stream", Handles: []handleType{
	{Receiver: "s", Type: "Stream[T]", Expiry: true},
	{Receiver: "c", Type: "Channel[T]", Codec: "T", Field: "handle"},
}}
