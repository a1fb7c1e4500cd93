// Package merge says how Redis's own commands merge: for each kind, the one command that
// stands for many, and how each caller's result follows from its reply. The engine decides
// which calls merge, and sends them alone again where the server refuses.
package merge

import "github.com/rediskit/rediskit/internal/engine"

// derive returns a request like that of a member, with other words and a generic reply.
func derive(member *engine.Call, command any, args []any) *engine.Request {
	r := *member.Request
	r.Command, r.Args = command, args
	r.Merge, r.Reader, r.FollowUp = nil, nil, nil
	return &r
}

// allArgs returns the members' arguments, one after the other.
func allArgs(members []*engine.Call) []any {
	args := make([]any, 0, len(members)*len(members[0].Args))
	for _, member := range members {
		args = append(args, member.Args...)
	}
	return args
}

// distinct returns the first member with each name, and for every member the index of its
// name among those.
func distinct(members []*engine.Call, name func(*engine.Call) string) (firsts []*engine.Call, places []int32) {
	seen := make(map[string]int32, len(members))
	firsts = make([]*engine.Call, 0, len(members))
	places = make([]int32, len(members))
	for i, member := range members {
		place, ok := seen[name(member)]
		if !ok {
			place = int32(len(firsts))
			seen[name(member)] = place
			firsts = append(firsts, member)
		}
		places[i] = place
	}
	return firsts, places
}
