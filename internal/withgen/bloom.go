package main

var bloomPackage = pkg{Name: "bloom", Handles: []handleType{
	{Receiver: "f", Type: "Filter[T]", Expiry: true, Codec: "T"},
	{Receiver: "r", Type: "Rolling[T]", Codec: "T", Field: "handle"},
	{Receiver: "f", Type: "Cuckoo[T]", Expiry: true, Codec: "T"},
	{Receiver: "s", Type: "TopK[T]", Expiry: true, Codec: "T"},
	{Receiver: "s", Type: "CountMin[T]", Expiry: true, Codec: "T"},
}}
