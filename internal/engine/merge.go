package engine

import (
	"slices"

	"github.com/rediskit/rediskit/internal/slot"
)

// Merge declares how requests of one kind share a command, such that each gets
// the result that it would have had alone. Requests merge when they have the
// same Merge and key; the calls of a script must also agree in all arguments but their own.
type Merge struct {
	// Limit is the most own arguments that one command takes.
	Limit int32
	// Command replaces the name of the command, if the merged form has another.
	Command string
	// AcrossKeys says that a request's key is among its own arguments.
	AcrossKeys bool
	// Join appends the members' own arguments to the shared ones. The default
	// puts them one after the other.
	Join func(args []any, members []*Call) []any
	// Part picks the reply of member i. The default gives each the whole reply.
	Part func(reply any, i int) (any, error)
}

// group is the calls that travel as one command.
type group []*Call

func (r *Runner) group(calls []*Call) []group {
	if r.Concurrent {
		return r.groupAny(calls)
	}
	return splitRisky(r.Conn.groupNeighbours(calls))
}

func (c *Conn) groupNeighbours(calls []*Call) []group {
	var groups []group
	for start := 0; start < len(calls); {
		end, own := start+1, calls[start].Own
		for end < len(calls) && c.joins(calls[start], calls[end], own) {
			own += calls[end].Own
			end++
		}
		if end == start+1 { // where one does not merge, most do not
			groups = slices.Grow(groups, len(calls)-start)
		}
		groups = append(groups, calls[start:end:end])
		start = end
	}
	return groups
}

// kinship is what calls must share in order to merge.
type kinship struct {
	merge *Merge
	key   string
	slot  int
}

func (r *Runner) groupAny(calls []*Call) []group {
	if r.open == nil {
		r.open = make(map[kinship]int)
	}
	clear(r.open)
	var (
		groups []group
		own    []int32 // arguments of each group
	)
	for i, call := range calls {
		at := len(groups) - 1
		if call.Merge != nil && (at < 0 || !r.Conn.joins(groups[at][0], call, own[at])) {
			k := r.Conn.kinshipOf(call)
			latest, ok := r.open[k]
			if at = latest; !ok || !r.Conn.joins(groups[at][0], call, own[at]) {
				at, r.open[k] = -1, len(groups)
			}
		}
		if call.Merge == nil || at < 0 {
			groups, own = append(groups, calls[i:i+1:i+1]), append(own, call.Own)
		} else {
			groups[at], own[at] = append(groups[at], call), own[at]+call.Own
		}
	}
	return groups
}

func (c *Conn) kinshipOf(call *Call) kinship {
	k := kinship{merge: call.Merge}
	switch {
	case !call.Merge.AcrossKeys:
		k.key = call.Key
	case c.Topology == Cluster:
		k.slot = slot.Of(call.Key)
	}
	return k
}

// joins reports whether call may join lead's group, which has own arguments so far.
func (c *Conn) joins(lead, call *Call, own int32) bool {
	m := lead.Merge
	if m == nil || m != call.Merge || lead.single || call.single || own+call.Own > m.Limit {
		return false
	}
	if !m.AcrossKeys && lead.Key != call.Key || m.AcrossKeys && (c.Topology == Ring || c.Topology == Hidden || !c.Together(lead.Key, call.Key)) {
		return false
	}
	return lead.Script == call.Script && (lead.Script == nil || slices.Equal(lead.shared(), call.shared()))
}

func (c *Call) shared() []any { return c.Args[:len(c.Args)-int(c.Own)] }

// OwnArgs returns the call's part of a merged command.
func (c *Call) OwnArgs() []any { return c.Args[len(c.Args)-int(c.Own):] }

// splitRisky undoes each merge into another command, which an ACL may refuse,
// if a later call on one of its keys would then forbid sending its members again.
func splitRisky(groups []group) []group {
	risky := func(g group) bool { return len(g) > 1 && g[0].Merge.Command != "" }
	first := slices.IndexFunc(groups, risky)
	if first < 0 || !slices.ContainsFunc(groups[first:], func(g group) bool { return g[0].Merge != groups[first][0].Merge }) {
		return groups
	}

	var safe []group
	behind := make(map[string]*Merge) // how all later calls on a key merge; nil if not alike
	opaque := false
	for _, g := range slices.Backward(groups[first:]) {
		m := g[0].Merge
		overtaken := func(call *Call) bool {
			later, used := behind[call.Key]
			return opaque || used && later != m
		}
		if risky(g) && slices.ContainsFunc(g, overtaken) {
			for i := range slices.Backward(g) {
				safe = append(safe, g[i:i+1])
			}
		} else {
			safe = append(safe, g)
		}
		for _, call := range g {
			opaque = opaque || call.Opaque
			for _, key := range call.others() {
				behind[key.(string)] = nil
			}
			if overtaken(call) {
				behind[call.Key] = nil
			} else {
				behind[call.Key] = m
			}
		}
	}
	slices.Reverse(safe)
	return append(groups[:first], safe...)
}

// args returns the command that stands for all of g.
func (g group) args() []any {
	lead := g[0]
	if len(g) == 1 {
		return lead.Args
	}
	args := append(make([]any, 0, len(lead.Args)+int(lead.Own)*(len(g)-1)), lead.shared()...)
	if lead.Merge.Command != "" {
		args[0] = lead.Merge.Command
	}
	if lead.Merge.Join != nil {
		return lead.Merge.Join(args, g)
	}
	for _, call := range g {
		args = append(args, call.OwnArgs()...)
	}
	return args
}

// deliver shares the outcome of g's command among its members.
func (g group) deliver(reply any, err error) {
	for i, call := range g {
		call.Reply, call.Err, call.merged = reply, err, len(g) > 1
		if call.merged && err == nil && call.Merge.Part != nil {
			call.Reply, call.Err = call.Merge.Part(reply, i)
		}
	}
}
