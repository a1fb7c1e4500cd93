package merge

import (
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// EqualReads sends reads with the same words once.
var EqualReads = &engine.Merge{
	Topic: func(r *engine.Request) string { return r.Name },
	Alike: func(a, b *engine.Request) bool { return slices.Equal(a.Args, b.Args) },
	Join: func(members []*engine.Call) engine.Merged {
		return engine.Merged{Request: members[0].Request, Split: func(reply, _ any) bool {
			typed, isTyped := reply.(redis.Cmder)
			for i, member := range members {
				member.Reply = reply
				if isTyped && i > 0 { // its slice or map becomes the caller's own
					member.Reply = typed.Clone()
				}
			}
			return false
		}}
	},
}

// Lookups merges reads of one field or member each into command, which takes many and
// answers with an array.
func Lookups(command any) *engine.Merge {
	return &engine.Merge{Limit: 2000, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
		firsts, places := distinct(members, subject)
		return engine.Merged{Request: derive(members[0], command, allArgs(firsts)), Split: func(reply, _ any) bool {
			for i, member := range members {
				member.SetElement(reply, int(places[i]))
			}
			return false
		}}
	}}
}

// subject returns the one field or member that a call asks about.
func subject(call *engine.Call) string { return call.Args[0].(string) }

// ArrayLookups is like Lookups, for a command that takes many already, so that a single
// answer is an array of one.
func ArrayLookups() *engine.Merge {
	return &engine.Merge{Limit: 2000, Join: func(members []*engine.Call) engine.Merged {
		firsts, places := distinct(members, subject)
		return engine.Merged{Request: derive(members[0], members[0].Command, allArgs(firsts)), Split: func(reply, _ any) bool {
			for i, member := range members {
				member.SetElement(reply, int(places[i]))
				member.Reply = []any{member.Reply}
			}
			return false
		}}
	}}
}

// Gets merges GETs into one MGET. That says nil for a key of another type, where GET fails.
// So a nil counts as a miss only if an EXISTS of the same keys finds no more than MGET did.
var Gets = &engine.Merge{Limit: 1000, AcrossKeys: true, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
	firsts, places := distinct(members, func(call *engine.Call) string { return call.Key })
	moreKeys := make([]any, len(firsts)-1)
	for i, first := range firsts[1:] {
		moreKeys[i] = first.Key
	}
	return engine.Merged{
		Request: derive(members[0], "mget", moreKeys),
		Check:   func() *engine.Request { return derive(members[0], "exists", moreKeys) },
		Split: func(reply, existing any) (needsCheck bool) {
			values, _ := reply.([]any)
			var found int64
			for _, value := range values {
				if value != nil {
					found++
				}
			}
			for i, member := range members {
				member.SetElement(reply, int(places[i]))
				if member.Reply == nil && member.Err == nil && existing != found {
					member.SendAlone()
				}
			}
			return found < int64(len(values))
		},
	}
}}
