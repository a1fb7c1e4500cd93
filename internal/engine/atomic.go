package engine

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Atomic sends calls as one MULTI/EXEC, and gives each a reply or an error.
func Atomic(ctx context.Context, c *Conn, calls []*Call) {
	err := c.Usable(ctx)
	if err == nil {
		err = c.checkTogether(calls)
	}
	if err != nil {
		for _, call := range calls {
			call.Err = err
		}
		return
	}
	for attempt := 0; ; attempt++ {
		cmds := make([]redis.Cmder, len(calls))
		for i, call := range calls {
			args := call.Args
			if call.Script != nil {
				// NOSCRIPT inside a transaction could not be repaired.
				args = call.Script.inline(args)
			}
			cmds[i] = call.command(ctx, args)
		}
		stopped := c.execute(ctx, c.Redis.TxPipeline(), cmds)
		for i, call := range calls {
			call.Reply, call.Err = outcome(cmds[i], stopped)
		}
		if !repeatable(calls) || !c.Backoff(ctx, attempt) {
			break
		}
	}
	for _, call := range calls {
		call.conclude(ctx)
	}
}

// Transact runs ops as one transaction, and returns the first error.
func Transact[T any](ctx context.Context, c *Client, ops []Op[T]) error {
	t := trip[T]{pending: make([]Pending[T], 0, len(ops))}
	for _, op := range ops {
		if err := t.add(c.conn, op); err != nil {
			return err
		}
	}
	Atomic(ctx, c.conn, t.calls())
	return t.collect(ctx, nil)
}

// repeatable reports whether a transaction failed as a whole, for a reason that
// may pass, without having written.
func repeatable(calls []*Call) bool {
	passing, final := false, false
	for _, call := range calls {
		if call.Err == nil {
			final = true
			continue
		}
		switch f := call.fate(); {
		case f == refused, f == lost && call.Effect == Read:
			passing = true
		case f == rejected:
			final = final || !redis.IsExecAbortError(call.Err)
		default:
			call.unsure = call.Effect != Read
			final = true
		}
	}
	return passing && !final
}

// checkTogether refuses keys that one server cannot change in one step. A Ring
// would run them as several transactions and report success.
func (c *Conn) checkTogether(calls []*Call) error {
	var first *Call
	for _, call := range calls {
		switch {
		case call.Opaque && c.Topology == Ring:
			return fmt.Errorf("%w: the keys of a raw command are unknown, and a Ring does not check them", ErrCrossSlot)
		case call.Opaque: // go-redis checks it on Cluster
		case first == nil:
			first = call
		case !c.Together(first.Key, call.Key):
			return CrossSlot(first.Key, call.Key)
		}
	}
	return nil
}

// CrossSlot returns the error for two keys that cannot be used together.
func CrossSlot(a, b string) error {
	return fmt.Errorf("%w: %q and %q; give them one hash tag", ErrCrossSlot, a, b)
}
