package merge

import (
	_ "embed"

	"github.com/rediskit/rediskit/internal/engine"
)

var (
	//go:embed tally.lua
	tallyLua string
	//go:embed bits.lua
	bitsLua string

	tallyScript = engine.NewExpiringScript(tallyLua)
	bitsScript  = engine.NewExpiringScript(bitsLua)
)

// The merges of writes that answer with how many members they have added or removed.
var (
	SetAdds       = tallying("smismember", 1, true)
	SetRemoves    = tallying("smismember", 1, false)
	SortedAdds    = tallying("zmscore", 2, true)
	SortedRemoves = tallying("zmscore", 1, false)
)

// tallying makes such a merge. One command cannot say whose members it has counted, so a script
// first looks them all up, and each caller's count is replayed from that. width is the number
// of arguments for each member.
func tallying(lookup any, width int, adds bool) *engine.Merge {
	return &engine.Merge{Limit: 2000, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
		r := derive(members[0], nil, appendArgs([]any{lookup, members[0].Command, width}, members))
		r.Script = tallyScript
		return engine.Merged{Request: r, Split: func(reply, _ any) bool {
			before, _ := reply.([]any)
			seen := make(map[string]struct{}, len(before))
			for _, member := range members {
				n := len(member.Args) / width
				if len(before) < n { // the script has written nothing
					member.SendAlone()
					continue
				}
				var count int64
				for i, found := range before[:n] {
					known := len(seen)
					seen[member.Args[(i+1)*width-1].(string)] = struct{}{}
					present := found != nil && found != int64(0)
					if len(seen) > known && present != adds {
						count++
					}
				}
				member.Reply, before = count, before[n:]
			}
			return false
		}}
	}}
}

// Bits merges SETBITs on one key into a script.
var Bits = &engine.Merge{Limit: 3000, Refusable: true, Renames: true, Join: func(members []*engine.Call) engine.Merged {
	r := derive(members[0], nil, allArgs(members))
	r.Script = bitsScript
	return engine.Merged{Request: r, Split: func(reply, _ any) bool {
		for i, member := range members {
			member.SetElement(reply, i)
		}
		return false
	}}
}}

// Pops merges pops of one element into a pop with a count. Those that come too late find nothing.
func Pops() *engine.Merge {
	return &engine.Merge{Limit: 1000, Join: func(members []*engine.Call) engine.Merged {
		return engine.Merged{Request: derive(members[0], members[0].Command, []any{len(members)}), Split: func(reply, _ any) bool {
			popped, _ := reply.([]any)
			for i := range min(len(popped), len(members)) {
				members[i].Reply = popped[i]
			}
			return false
		}}
	}}
}
