package lock

import (
	"context"
	"errors"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// State is a lock as it was at one moment.
type State struct {
	Held    bool
	TTL     time.Duration // until it expires unless renewed; client.NoExpiry if it never does
	Waiters int64         // a waiter that has died counts until its turn comes
}

// Inspect returns the state of the lock called name. The name may also be that of a
// [Semaphore] or an [RW], which is held while it has any holder.
func (l *Locker) Inspect(ctx context.Context, name string) (State, error) {
	return l.InspectOp(name).Run(ctx)
}

// InspectOp returns Inspect as an operation, for a batch.
func (l *Locker) InspectOp(name string) client.Op[State] {
	key := l.client.Prefix() + name
	r := inspectScript.Request("lock.Inspect", engine.Read, []string{key, slot.Helper(key, queueRole)})
	r.Check(l.invalid)
	return client.Op[State](engine.NewOp(l.client, r, decodeState))
}

func decodeState(r any) (State, error) {
	pair, err := reply.Tuple(r, 2)
	if err != nil {
		return State{}, err
	}
	ttl, err := binding.DecodeTTL(pair[0])
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return State{}, err
	}
	held := err == nil
	waiters, err := reply.Int(pair[1])
	return State{Held: held, TTL: ttl, Waiters: waiters}, err
}
