package main

var geoPackage = pkg{Name: "geo", Handles: []handleType{
	{Receiver: "o", Type: "Ops[T]", Expiry: true, Codec: "T"},
}}
