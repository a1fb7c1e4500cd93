package main

import "slices"

var packages = []pkg{boundPackage, geoPackage, bloomPackage, streamPackage}

// pkg is a package at the root of the module.
type pkg struct {
	Name    string
	Handles []handleType
}

// handleType is a type that gets With methods.
type handleType struct {
	Receiver string // the receiver's name in the type's other methods
	Type     string // the type, with its type parameters
	Expiry   bool   // whether it gets WithTTL, WithTTLIfNone and WithDeadline
	Codec    string // the type that WithCodec's codec converts; empty for no WithCodec
	Field    string // the field that holds its client.Handle; empty if that is embedded
}

// HasExpiry reports whether any of the package's types takes an expiry.
func (p pkg) HasExpiry() bool {
	return slices.ContainsFunc(p.Handles, func(h handleType) bool { return h.Expiry })
}

// HasCodec reports whether any of the package's types takes a codec.
func (p pkg) HasCodec() bool {
	return slices.ContainsFunc(p.Handles, func(h handleType) bool { return h.Codec != "" })
}
