package merge

import (
	"slices"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Appending merges writes whose callers ignore the reply, by putting their arguments one
// after the other, up to limit.
func Appending(limit int) *engine.Merge {
	return &engine.Merge{Limit: limit, Join: func(members []*engine.Call) engine.Merged {
		return engine.Merged{Request: derive(members[0], members[0].Command, allArgs(members)), Split: ignoreReply}
	}}
}

func ignoreReply(_, _ any) bool { return false }

// Sets merges SETs without an expiry into one MSET.
var Sets = &engine.Merge{Limit: 2000, AcrossKeys: true, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
	return engine.Merged{Request: setAll(members, "mset"), Split: ignoreReply}
}}

// ExpiringSets merges SETs with the same expiry into one MSETEX, which came with Redis 8.4.
var ExpiringSets = &engine.Merge{Limit: 2000, AcrossKeys: true, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
	return engine.Merged{Request: setAll(members, "msetex", len(members)), Split: ignoreReply}
}}

func setAll(members []*engine.Call, command any, first ...any) *engine.Request {
	args := append(make([]any, 0, len(first)+2*len(members)), first...)
	for _, member := range members {
		args = append(args, member.Key)
		args = append(args, member.Args...)
	}
	r := derive(members[0], command, args)
	r.KeysInArgs = true
	return r
}

// Pushes merges pushes at one end of a list. Each caller's length is worked back from the last.
func Pushes() *engine.Merge {
	return workingBack(2000, allArgs, func(member *engine.Call) int64 { return int64(len(member.Args)) })
}

// Increments returns the merge for an integer increment whose last argument is delta, or nil.
// Increments of one counter are summed, and each caller's result is worked back from the total.
// Only those of one sign merge: if their sum does not overflow, then none of them would have.
func Increments(delta int64) *engine.Merge {
	const largest = 1 << 40 // so that the deltas of a round trip fit an int64 together
	switch {
	case 0 <= delta && delta < largest:
		return rising
	case -largest < delta && delta < 0:
		return falling
	}
	return nil
}

var rising, falling = summing(), summing()

func summing() *engine.Merge {
	delta := func(member *engine.Call) int64 { return member.Args[len(member.Args)-1].(int64) }
	m := workingBack(0, func(members []*engine.Call) []any {
		var sum int64
		for _, member := range members {
			sum += delta(member)
		}
		if field, ok := fieldOf(members[0].Request); ok {
			return []any{field, sum}
		}
		return []any{sum}
	}, delta)
	m.Refusable = true
	m.Topic = func(r *engine.Request) string {
		field, _ := fieldOf(r)
		return field
	}
	return m
}

// fieldOf returns the field of an increment, if it is one of a hash.
func fieldOf(r *engine.Request) (string, bool) {
	field, ok := r.Args[0].(string)
	return field, ok
}

// workingBack makes the merge of a command that replies with a number, to which each member
// has added its share.
func workingBack(limit int, args func([]*engine.Call) []any, share func(*engine.Call) int64) *engine.Merge {
	return &engine.Merge{Limit: limit, Join: func(members []*engine.Call) engine.Merged {
		return engine.Merged{Request: derive(members[0], members[0].Command, args(members)), Split: func(r, _ any) bool {
			total, err := reply.Int(r)
			for _, member := range slices.Backward(members) {
				member.Reply, member.Err = total, err
				total -= share(member)
			}
			return false
		}}
	}}
}
