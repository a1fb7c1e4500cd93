package engine

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"
)

// retryPolicy is how often and how soon to try again. The numbers are those of the
// go-redis client.
type retryPolicy struct {
	retries                int
	minBackoff, maxBackoff time.Duration
}

// pause waits before retry number attempt, counted from 0, and reports whether that retry
// may be made.
func (p retryPolicy) pause(ctx context.Context, attempt int) bool {
	if attempt >= p.retries {
		return false
	}
	wait := min(p.minBackoff<<min(attempt+1, 20), p.maxBackoff)
	return Sleep(ctx, wait+rand.N(max(wait/2, 1))) == nil
}

// Sleep waits for d, or returns the error of ctx if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Retry runs work, which takes several commands and may be repeated from its start, until it
// succeeds, fails in a way that is not retryable, or has used up the client's retries.
func (c *Conn) Retry(ctx context.Context, retryable func(error) bool, work func() error) error {
	for attempt := 0; ; attempt++ {
		err := work()
		if err == nil || !retryable(err) {
			return err
		}
		c.reloadSlots(ctx)
		if !c.policy.pause(ctx, attempt) {
			return err
		}
	}
}

// reloadSlots makes a Cluster client look for new masters, which go-redis does not do
// after a command that it may not repeat.
func (c *Conn) reloadSlots(ctx context.Context) {
	if cluster, ok := c.Inner.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
}

// A retry is what can be done for a call after an attempt.
type retry uint8

const (
	never      retry = iota // its outcome is final
	alone                   // now, without merging
	withSource              // now, with the source of its script
	followUp                // now, as another request
	later                   // as it is, after a pause
)

// nextRetry examines the last attempt. For followUp it also returns the request.
func (c *Call) nextRetry() (retry, *Request) {
	if c.Err != nil && c.merged && refusedAsMerged(c.Err) {
		return alone, nil
	}
	if c.Err != nil && !c.withSource && (c.merged || c.scripted()) && scriptMissing(c.Err) {
		return withSource, nil
	}
	if c.FollowUp != nil {
		if next := c.FollowUp(c.Request, c.Reply, c.Err); next != nil {
			return followUp, next
		}
	}
	if c.Err != nil && !c.retriedByGoRedis() && repeatable(c.Effect, c.failureKind()) {
		return later, nil
	}
	return never, nil
}

// retriedByGoRedis reports whether go-redis has used up the retries. In a pipeline it
// minds only the connection, and not the server's replies.
func (c *Call) retriedByGoRedis() bool {
	if !c.delegated {
		return false
	}
	_, fromServer := serverText(c.Err)
	return !fromServer
}

// repeatable reports whether a request may be sent again after a failure.
func repeatable(effect Effect, kind failureKind) bool {
	switch kind {
	case notRun:
		return true
	case cut:
		return effect == Idempotent || effect == Guarded || effect == Read
	case timedOut:
		return effect == Guarded || effect == Read
	}
	return false
}

// prepare readies the call for a retry.
func (c *Call) prepare(how retry, next *Request) {
	switch how {
	case alone:
		c.keepAlone = true
	case withSource:
		c.withSource = true
	case followUp:
		c.Request = next
	}
	c.rest()
}
