package lock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// This file has the ways in which a claim's requests travel.

// errNoTurn says nothing about the lock, so for TryLock it is not ErrNotAcquired.
var errNoTurn = errors.New("all connections for acquiring were busy")

// acquiring leaves connections for renewals, even while all that blocks has its half of the pool.
var acquiring = &engine.Budget{Share: func(poolSize int) int { return (poolSize - 1) / 2 }}

// takeTurn waits until an acquire may use a connection. Shared round trips need no turn:
// they use few connections however many callers there are.
func (l *Locker) takeTurn(ctx context.Context, key string) (done func(), err error) {
	if l.client.Dispatches() && l.options.Replicas == 0 {
		return func() {}, nil
	}
	done, err = acquiring.Take(ctx, l.client.Conn(), key)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoTurn, err)
	}
	return done, nil
}

// send runs an acquire or a release, and reports whether an attempt went unanswered, and so
// may have run or may still. Both are safe to resend, but a shared round trip would not tell
// that it has done so. Hence r has the effect Once, and is resent from here, for as long as patience.
//
// c must have no observer. The error is left for the public call to name and report.
func send[T any](
	ctx context.Context, c *engine.Client, r *engine.Request, decode func(any) (T, error), patience time.Duration,
) (result T, unanswered bool, err error) {
	result, err = engine.NewOp(c, r, decode).Send(ctx)
	unanswered = errors.Is(err, client.ErrUnknownOutcome)
	if !unanswered || !engine.Transient(err) {
		return result, unanswered, errors.Unwrap(err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	again := *r
	again.Effect = engine.Guarded
	result, failed := engine.NewOp(c.WithDispatcher(nil), &again, decode).Send(ctx)
	err = errors.Unwrap(failed)
	if err != nil && !errors.Is(err, client.ErrUnknownOutcome) {
		err = engine.UnknownOutcome(err)
	}
	return result, true, err
}

// replicated lets write send r, and if that wrote, waits for the replicas. Both use one
// connection, because WAIT counts only the writes of its own. write may be called again.
func (l *Locker) replicated(ctx context.Context, r *engine.Request, write func(*engine.Client, *engine.Request) (wrote bool, err error)) error {
	patience := l.options.TTL / 3
	if timeout := l.client.Conn().ReadTimeout; timeout > 0 {
		patience = min(patience, timeout/2)
	}
	wanted := l.options.Replicas
	wait := &engine.Request{
		Name: r.Name, Key: r.Key, Effect: engine.Read,
		Command: "wait", Args: []any{wanted, binding.Millis(patience)},
		KeysInArgs: true, Fresh: true,
	}
	return engine.Pin(ctx, l.direct, r, func(pinned *engine.Client, r *engine.Request) error {
		wrote, err := write(pinned, r)
		if err != nil || !wrote {
			return err
		}
		confirmed, err := engine.NewOp(pinned, wait, reply.Int).Send(ctx)
		if err == nil && confirmed < int64(wanted) {
			return fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, confirmed, wanted, patience)
		}
		return err
	})
}
