package client

import (
	"context"
	"time"
)

// Event is something that an operator may want to count or log. The library logs nothing
// itself; see [Client.WithObserver].
type Event struct {
	// Kind says what has happened.
	Kind EventKind
	// Key is the full key.
	Key string
	// Duration is how long a lock was waited for, a lost lease was held, or a failed cache load ran.
	Duration time.Duration
	// Err is the cause, if the event reports a failure.
	Err error
}

// EventKind says what an [Event] reports. Its text suits a log field or a metric label.
type EventKind string

const (
	// LockWaited ends a wait for a lock. Duration is its length, and Err is set if the lock
	// was not acquired.
	LockWaited EventKind = "lock_waited"
	// LeaseLost reports a lock that was lost. Duration is how long it was held.
	LeaseLost EventKind = "lease_lost"
	// UnknownOutcome reports a write that gave [ErrUnknownOutcome].
	UnknownOutcome EventKind = "unknown_outcome"
	// FilterGrew reports that a bitmap Bloom filter has added a layer.
	FilterGrew EventKind = "filter_grew"
)

// WithObserver returns a copy that reports each [Event] to observe, in place of any observer
// that c has. observe runs on the goroutine that met the event, so it must be quick and safe
// for concurrent use.
func (c *Client) WithObserver(observe func(context.Context, Event)) *Client {
	if observe == nil {
		return (*Client)(c.engine().WithObserver(nil))
	}
	return (*Client)(c.engine().WithObserver(func(ctx context.Context, event any) { observe(ctx, event.(Event)) }))
}
