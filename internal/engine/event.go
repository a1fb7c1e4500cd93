package engine

import "time"

// EventKind says what an Event reports. Its text suits a log field or a metric label.
type EventKind string

// The kinds of event; package client documents them.
const (
	LockWaited     EventKind = "lock_waited"
	LeaseLost      EventKind = "lease_lost"
	UnknownOutcome EventKind = "unknown_outcome"
	FilterGrew     EventKind = "filter_grew"
)

// Event is something that an operator may want to count or log.
type Event struct {
	Kind     EventKind
	Key      string        // the full key
	Duration time.Duration // how long a lock was waited for, or a lost lease held
	Err      error         // why a wait failed, a lease was lost or an outcome is unknown
}
