package family

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/slot"
)

// The size of round trips and commands.
const (
	// TripKeys is how many keys to give a [Spread] at a time.
	TripKeys     = 4000
	commandKeys  = 500
	commandBytes = 256 << 10
)

// Spread is one job on many keys, which may lie in any slots and shards. Keys that one command
// may name together form a group, which is a list of indexes into Keys. Each group succeeds
// or fails by itself, so that a dead node spoils only its own keys.
type Spread struct {
	Keys  []string
	Limit int             // the most keys in a group
	Bytes func(i int) int // if set, what a key adds to the size of its command

	Request func(group []int) *engine.Request
	Result  func(group []int, reply any, err error)
}

// Send sends a request for each group, as a step of a call, and passes on their results.
func (s Spread) Send(ctx context.Context, c *engine.Client) {
	all := make([]int, len(s.Keys))
	for i := range all {
		all[i] = i
	}
	conn := c.Conn()
	groups := [][]int{all}
	if conn.Topology != engine.Single || conn.EnforcesSlots() {
		groups = s.byTag(all)
	}
	groups = s.bounded(groups)
	for len(groups) > 0 {
		groups = s.attempt(ctx, c, groups)
	}
}

// byTag groups by hash tag. Keys that only happen to share a slot or shard part when a hook
// gives them a prefix.
func (s Spread) byTag(indexes []int) (groups [][]int) {
	places := make(map[string]int, len(indexes))
	for n, i := range indexes {
		tag := slot.Tag(s.Keys[i])
		place, known := places[tag]
		if known {
			groups[place] = append(groups[place], i)
			continue
		}
		places[tag] = len(groups)
		groups = append(groups, indexes[n:n+1:n+1])
	}
	return groups
}

// bounded splits the groups that are too large for one command.
func (s Spread) bounded(groups [][]int) [][]int {
	parts := make([][]int, 0, len(groups))
	for _, group := range groups {
		start, bytes := 0, 0
		for n, i := range group {
			if s.Bytes != nil {
				bytes += s.Bytes(i)
			}
			end := n + 1
			if end == len(group) || end-start == s.Limit || bytes >= commandBytes {
				parts = append(parts, group[start:end])
				start, bytes = end, 0
			}
		}
	}
	return parts
}

// attempt sends groups, and returns in smaller parts those that the server has refused.
func (s Spread) attempt(ctx context.Context, c *engine.Client, groups [][]int) (again [][]int) {
	settle := func(group []int, reply any, err error) {
		if err == nil || len(group) == 1 || !refusedTogether(err) {
			s.Result(group, reply, err)
			return
		}
		parts := s.byTag(group)
		if len(parts) == 1 {
			parts = slices.Collect(slices.Chunk(group, 1))
		}
		again = append(again, parts...)
	}
	op := func(group []int) engine.Op[any] { return engine.NewOp(c, s.Request(group), undecoded) }
	if len(groups) == 1 {
		reply, err := op(groups[0]).Send(ctx)
		settle(groups[0], reply, err)
		return again
	}

	pending := make([]engine.Pending[any], len(groups))
	invalid := make([]error, len(groups))
	calls := make([]*engine.Call, 0, len(groups))
	for n, group := range groups {
		invalid[n] = pending[n].Init(c.Conn(), op(group))
		if invalid[n] == nil {
			calls = append(calls, &pending[n].Call)
		}
	}
	(&engine.Runner{Conn: c.Conn(), Concurrent: true}).Run(ctx, calls)
	for n, group := range groups {
		if invalid[n] != nil {
			settle(group, nil, invalid[n])
			continue
		}
		reply, err := pending[n].Result(ctx)
		settle(group, reply, err)
	}
	return again
}

func undecoded(reply any) (any, error) { return reply, nil }

func refusedTogether(err error) bool {
	return KeysApart(err) && !errors.Is(err, engine.ErrUnknownOutcome)
}

// KeysApart reports whether the server has refused a command because its keys are in several
// slots, or on both nodes of a slot that migrates.
func KeysApart(err error) bool {
	return errors.Is(err, engine.ErrCrossSlot) || redis.IsTryAgainError(err)
}
