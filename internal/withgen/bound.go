package main

var boundPackage = pkg{Name: "bound", Handles: []handleType{
	{Receiver: "v", Type: "Value[V]", Expiry: true, Codec: "V"},
	{Receiver: "h", Type: "Hash[V]", Expiry: true, Codec: "V"},
	{Receiver: "s", Type: "Struct[T]", Expiry: true},
	{Receiver: "s", Type: "Set[T]", Expiry: true, Codec: "T"},
	{Receiver: "z", Type: "SortedSet[T]", Expiry: true, Codec: "T"},
	{Receiver: "l", Type: "List[V]", Expiry: true, Codec: "V"},
	{Receiver: "h", Type: "HLL[T]", Expiry: true, Codec: "T"},
	{Receiver: "b", Type: "BitSet", Expiry: true},
	{Receiver: "f", Type: "BitField[N]", Expiry: true},
	{Receiver: "c", Type: "Calendar", Expiry: true},
}}
