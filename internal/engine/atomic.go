package engine

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// triageTransaction is triage for a transaction, which is sent again whole or not at all.
func triageTransaction(ctx context.Context, calls []*Call) (again []*Call, pause bool) {
	if transactionRepeatable(calls) {
		return calls, true
	}
	for _, call := range calls {
		call.noteDoubt()
		if call.Effect != Read && multiRefused(call.Err) {
			call.unsure = true
		}
		call.conclude(ctx)
	}
	return nil, false
}

// transactionRepeatable reports whether a transaction failed as a whole, for a reason that
// may pass, without having written.
func transactionRepeatable(calls []*Call) bool {
	passing := false
	for _, call := range calls {
		switch {
		case call.Err == nil:
			return false
		case redis.IsExecAbortError(call.Err): // another call has the reason
		case call.failureKind() == notRun, call.Effect == Read && repeatable(Read, call.failureKind()):
			passing = true
		default:
			return false
		}
	}
	return passing
}

// checkTransaction refuses keys that one server cannot change in one step. A Ring would
// run them as several transactions and report success.
func (c *Conn) checkTransaction(calls []*Call) error {
	var first *Call
	for _, call := range calls {
		switch {
		case call.Opaque && c.Topology == Ring:
			return fmt.Errorf("%w: the keys of a raw command are unknown, and a Ring does not check them", ErrCrossSlot)
		case call.Opaque: // go-redis checks it on Cluster
		case call.Fresh && c.CheckHome(call.Key) != nil:
			return c.CheckHome(call.Key)
		case first == nil:
			first = call
		case !c.Together(first.Key, call.Key):
			return ErrKeysApart
		}
	}
	return nil
}
