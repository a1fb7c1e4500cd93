package client

import "github.com/rediskit/rediskit/internal/engine"

// Event is something that an operator may want to count or log: its Kind, the
// full Key, and by kind a Duration and an Err. The library logs nothing itself;
// see [Client.WithObserver].
type Event = engine.Event

// EventKind says what an [Event] reports. Its text suits a log field or a
// metric label.
type EventKind = engine.EventKind

const (
	// LockWaited ends a wait for a lock. Duration is its length, and Err is set
	// if the lock was not acquired.
	LockWaited = engine.LockWaited
	// LeaseLost reports a lock that was lost. Duration is how long it was held.
	LeaseLost = engine.LeaseLost
	// UnknownOutcome reports a write that gave [ErrUnknownOutcome].
	UnknownOutcome = engine.UnknownOutcome
	// FilterGrew reports that a bitmap Bloom filter has added a layer.
	FilterGrew = engine.FilterGrew
)
