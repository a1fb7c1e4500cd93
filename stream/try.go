package stream

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// work takes an entry that is held: a new one, or the ID alone of one that is idle.
func (c *consumer) work(entry redis.XMessage) {
	if entry.Values == nil {
		c.retry(entry.ID)
		return
	}
	c.try(delivery{entry, 1})
}

// retry claims an idle entry and tries it.
func (c *consumer) retry(id string) {
	claimed, err := c.claim(c.lasting, id)
	switch {
	case err != nil || claimed == nil:
		c.held.remove(id)
		c.noteUnheard(err)
		c.report(err)
	case claimed.Values == nil:
		c.held.remove(id)
		c.notifyEntry(EntryLost, *claimed, errRemoved)
	case claimed.tries > max(c.options.MaxTries, 2):
		// A first delivery does not show that a handler ran, so a second is always tried.
		claimed.tries--
		c.setAside(*claimed, errAbandoned)
	default:
		c.try(*claimed)
	}
}

// try runs the handler and settles the entry, or gives that back if the consumer has stopped.
func (c *consumer) try(d delivery) {
	if !c.admitHandler() {
		c.report(c.release(d.ID))
		return
	}
	err := errExited
	defer func() { c.settle(d, err) }()
	defer c.handling.RUnlock()
	// The inner recovery shows a handler's panic to the interceptor. The outer one is for the
	// interceptor's own.
	err = engine.Recovering(func() error {
		return handle.Do(c.handlers, c.stream, handleName, func(ctx context.Context) error {
			return engine.Recovering(func() error { return c.handler(ctx, d.XMessage) })
		})
	})
}

// admitHandler reports whether a handler may start, and if so, locks handling for reading.
func (c *consumer) admitHandler() bool {
	if !c.handling.TryRLock() { // awaitHandlers has it
		return false
	}
	if c.running.Err() != nil {
		c.handling.RUnlock()
		return false
	}
	return true
}

func (c *consumer) settle(d delivery, err error) {
	if err == nil {
		c.done <- d.ID
		return
	}
	stopping := c.running.Err() != nil
	c.notifyEntry(EntryFailed, d, err)
	switch {
	case stopping: // the failure may be the shutdown's doing
		c.report(c.release(d.ID))
	case d.tries < c.options.MaxTries:
		c.report(c.postpone(c.lasting, d.ID, c.options.retryDelay(d.tries)))
		c.held.remove(d.ID)
	default:
		c.setAside(d, err)
	}
}

// setAside acknowledges the entry only once its copy is stored. If that fails the entry stays
// pending, and comes here again when it is next claimed.
func (c *consumer) setAside(d delivery, cause error) {
	// The cause is the user's error, whose Error method may panic.
	err := engine.Recovering(func() error { return c.copyAside(c.lasting, d.XMessage, cause) })
	if err != nil {
		c.held.remove(d.ID)
		notify(c.lasting, c.stream, Interrupted, err)
		return
	}
	c.notifyEntry(EntrySetAside, d, cause)
	c.done <- d.ID
}

func (c *consumer) notifyEntry(kind client.EventKind, d delivery, cause error) {
	notify(c.lasting, c.stream, kind, &EntryError{Group: c.group, ID: d.ID, Tries: d.tries, Err: cause})
}
