// Package merge says how Redis's own commands merge: for each kind, the one command that
// stands for many, and how each caller's result follows from its reply. The engine decides
// which calls merge, and sends them alone again where the server refuses.
package merge

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/rediskit/rediskit/internal/engine"
)

// derive returns a request like that of a member, with other words and a generic reply.
func derive(member *engine.Call, command any, args []any) *engine.Request {
	r := *member.Request
	r.Command, r.Args = command, args
	r.Merge, r.Reader, r.FollowUp = nil, nil, nil
	return &r
}

// allArgs returns the members' arguments, one after the other.
func allArgs(members []*engine.Call) []any { return appendArgs(nil, members) }

func appendArgs(args []any, members []*engine.Call) []any {
	args = slices.Grow(args, len(members)*len(members[0].Args))
	for _, member := range members {
		args = append(args, member.Args...)
	}
	return args
}

// distinct returns the first member with each name, and for every member the index of its
// name among those. A map in place of its table costs a batch of Gets a tenth of its time.
func distinct(members []*engine.Call, name func(*engine.Call) string) (firsts []*engine.Call, places []int32) {
	firsts = make([]*engine.Call, 0, len(members))
	places = make([]int32, len(members))
	table := make([]int32, 2<<bits.Len(uint(len(members)))) // 1 + a place, or 0 for a free slot
	mask := uint64(len(table) - 1)
	for i, member := range members {
		at := maphash.String(seed, name(member)) & mask
		for table[at] != 0 && name(firsts[table[at]-1]) != name(member) {
			at = (at + 1) & mask
		}
		if table[at] == 0 {
			firsts = append(firsts, member)
			table[at] = int32(len(firsts))
		}
		places[i] = table[at] - 1
	}
	return firsts, places
}

var seed = maphash.MakeSeed()
