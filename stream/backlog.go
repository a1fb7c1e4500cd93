package stream

import (
	"cmp"
	"context"
	_ "embed"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

var (
	//go:embed backlog.lua
	backlogLua string
	//go:embed count.lua
	countLua string

	backlogScript = engine.NewScript(infoLua, backlogLua)
	countScript   = engine.NewScript(countLua)
)

// Backlog is the work that a group has left.
type Backlog struct {
	// Lag is the number of entries that no consumer has been given yet.
	Lag int64
	// Pending is the number of entries that were given out and are not acknowledged: those
	// being handled, those that wait for another try, and those of dead consumers.
	Pending int64
	// Oldest is an ID below which the group is done with every entry, for [Stream.TrimBefore].
	Oldest string
}

const backlogName = "Stream.Backlog"

// Backlog returns what group has left to do (XINFO GROUPS), or ErrNotFound if there is no such
// group. Where the server does not know the lag, as on Redis 6.2 or after a Remove, the entries
// are counted, which takes a round trip for each 512 of them.
func (s *Stream[T]) Backlog(ctx context.Context, group string) (Backlog, error) {
	return handle.Call(ctx, &s.Handle, backlogName, func(ctx context.Context) (Backlog, error) {
		info, err := s.inspect(ctx, backlogScript, 4, group, maxPageLen)
		if err != nil {
			return Backlog{}, err
		}
		var b Backlog
		b.Pending, _ = info[0].(int64)
		b.Lag, _ = info[1].(int64)
		delivered, _ := info[2].(string)
		oldestPending, _ := info[3].(string)
		b.Oldest = cmp.Or(oldestPending, nextID(delivered))
		if b.Lag < 0 {
			b.Lag, err = s.countAfter(ctx, delivered)
		}
		return handle.ZeroOnError(b, err)
	})
}

func (s *Stream[T]) countAfter(ctx context.Context, id string) (total int64, _ error) {
	for {
		counted, err := s.inspect(ctx, countScript, 2, id, maxPageLen)
		if err != nil {
			return 0, err
		}
		count, _ := counted[0].(int64)
		total += count
		if count < maxPageLen {
			return total, nil
		}
		id, _ = counted[1].(string)
	}
}

// inspect runs a script that changes nothing, and replies with n values.
func (s *Stream[T]) inspect(ctx context.Context, script *engine.Script, n int, args ...any) ([]any, error) {
	d := fresh(handle.Script(&s.Handle, backlogName, engine.Read, script, args...))
	return handle.Send(ctx, handle.Op(d, func(r any) ([]any, error) { return reply.Tuple(r, n) }))
}
