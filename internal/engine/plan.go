package engine

import "slices"

// trip is one round trip: the commands to send, and the calls for which they stand.
type trip struct {
	commands, calls []*Call
}

// worthATrip is how many calls a merge needs before it saves more than a round trip costs.
const worthATrip = 200

// plan merges calls in two steps: first by their own Merge, and then into packs. Its trips may
// stand for only the first calls, where the rest depends on how these fare.
func (r *Runner) plan(calls []*Call) []trip {
	c := r.Conn
	switch {
	case r.Atomic || len(calls) == 1:
		return []trip{{calls, calls}}
	case r.Concurrent:
		commands := r.commands(calls, r.groupAnywhere(calls, ownMerge))
		return []trip{{r.commands(commands, r.groupAnywhere(commands, packOf)), calls}}
	case c.hooks.Load() == keysUnseen && len(calls) >= worthATrip && !calls[0].KeysInArgs && mayMergeForeign(calls):
		return []trip{{calls[:1], calls[:1]}} // it shows what the hooks do
	}

	commands := r.commands(calls, c.onProbation(keepOrder(c.groupNeighbours(calls, ownMerge))))
	groups := c.onProbation(keepOrder(c.groupNeighbours(commands, packOf)))
	var trips []trip
	for {
		last := slices.IndexFunc(groups, func(g group) bool { return g.endsTrip })
		if last < 0 {
			last = len(groups) - 1
		}
		first := r.commands(commands, groups[:last+1])
		n := countCalls(first)
		trips = append(trips, trip{first, calls[:n]})
		groups, calls = groups[last+1:], calls[n:]
		if len(groups) == 0 {
			return trips
		}
	}
}

func mayMergeForeign(calls []*Call) bool {
	return slices.ContainsFunc(calls, func(call *Call) bool { return call.Merge != nil && call.Merge.foreign() || packOf(call) != nil })
}

// group is calls that travel as one command, or without a merge as a command each.
type group struct {
	mergeKey
	calls    []*Call
	weight   int // against the merge's Limit
	size     int // of calls, while they are counted
	endsTrip bool
}

func (g *group) takes(k mergeKey, call *Call) bool {
	m := g.merge
	return g.mergeKey == k && (m.Limit == 0 || g.weight+weight(call) <= m.Limit) && m.alike(g.calls[0], call)
}

func (g group) writes() bool {
	return slices.ContainsFunc(g.calls, func(call *Call) bool { return call.Effect != Read })
}

func weight(call *Call) int { return 1 + len(call.Args) }

// commands returns what to send for groups. No groups mean that nothing of calls merges.
func (r *Runner) commands(calls []*Call, groups []group) []*Call {
	if len(groups) == 0 {
		return calls
	}
	mustCheck := r.Conn.ReplicaReads && !r.Concurrent && slices.ContainsFunc(groups, group.writes)
	commands := make([]*Call, 0, len(groups))
	for _, g := range groups {
		hasWitness := len(g.calls) > 1 && r.needsWitness(g.merge)
		if hasWitness {
			witness := g.calls[0]
			witness.keepAlone = true
			commands = append(commands, witness)
			g.calls = g.calls[1:]
		}
		if g.merge == nil || len(g.calls) == 1 || r.Concurrent && !r.Conn.allows(g.merge) {
			commands = append(commands, g.calls...)
			continue
		}
		merged := r.Conn.join(g.merge, g.calls, mustCheck)
		merged.parts.followsWitness = hasWitness
		commands = append(commands, merged)
	}
	return commands
}

func countCalls(commands []*Call) (n int) {
	for _, command := range commands {
		if command.parts == nil {
			n++
		} else {
			n += countCalls(command.parts.members)
		}
	}
	return n
}

func mergeFor(call *Call, mergeOf func(*Call) *Merge) *Merge {
	if call.keepAlone {
		return nil
	}
	return mergeOf(call)
}

// groupNeighbours merges calls that follow each other, or returns nil if none do.
func (c *Conn) groupNeighbours(calls []*Call, mergeOf func(*Call) *Merge) (groups []group) {
	var placed, end int
	for start := 0; start < len(calls); start = end {
		end = start + 1
		m := mergeFor(calls[start], mergeOf)
		if m == nil {
			continue
		}
		g := group{mergeKey: c.mergeKeyOf(m, calls[start]), calls: calls[start:end], weight: weight(calls[start])}
		for end < len(calls) && mergeFor(calls[end], mergeOf) == m && g.takes(c.mergeKeyOf(m, calls[end]), calls[end]) {
			g.weight += weight(calls[end])
			end++
		}
		if end-start > 1 && c.allows(m) {
			g.calls = calls[start:end]
			groups = append(groups, group{calls: calls[placed:start]}, g)
			placed = end
		}
	}
	if groups != nil && placed < len(calls) {
		groups = append(groups, group{calls: calls[placed:]})
	}
	return groups
}

// groupAnywhere merges calls that have no order to keep, or returns nil if none can.
func (r *Runner) groupAnywhere(calls []*Call, mergeOf func(*Call) *Merge) (groups []group) {
	if !slices.ContainsFunc(calls, func(call *Call) bool { return mergeFor(call, mergeOf) != nil }) {
		return nil
	}
	if r.Conn.Topology != Single && !mayRepeatTag(calls) {
		return nil
	}
	if r.openGroups == nil {
		r.openGroups = make(map[mergeKey]int)
	}
	clear(r.openGroups)
	// The groups are sized first, so that they can share one slice.
	groupOf := make([]int32, len(calls))
	for i, call := range calls {
		var k mergeKey
		at := len(groups)
		if m := mergeFor(call, mergeOf); m != nil {
			k = r.Conn.mergeKeyOf(m, call)
			at = r.findGroup(groups, k, call)
		}
		if at == len(groups) {
			groups = append(groups, group{mergeKey: k, calls: calls[i : i+1]})
		}
		groups[at].weight += weight(call)
		groups[at].size++
		groupOf[i] = int32(at)
	}
	if len(groups) == len(calls) {
		return nil
	}
	room := make([]*Call, len(calls))
	for i := range groups {
		groups[i].calls, room = room[:0], room[groups[i].size:]
	}
	for i, call := range calls {
		g := &groups[groupOf[i]]
		g.calls = append(g.calls, call)
	}
	return groups
}

// findGroup returns the index of the group that call joins, which may be the next new one.
func (r *Runner) findGroup(groups []group, k mergeKey, call *Call) int {
	at, open := len(groups)-1, true
	if at < 0 || groups[at].mergeKey != k {
		at, open = r.openGroups[k]
	}
	if !open || !groups[at].takes(k, call) {
		at = len(groups)
		r.openGroups[k] = at
	}
	return at
}

// keepOrder applies the one rule by which merging keeps a batch in order: a merged command
// that the server may refuse is the last of its round trip to use its keys, so that its
// members can still be sent alone. A merge that breaks the rule is undone, or if it is a
// large pack, ends the round trip.
func keepOrder(groups []group) []group {
	refusable := func(g group) bool { return g.merge != nil && g.merge.refusable(g.calls) }
	first := slices.IndexFunc(groups, refusable)
	if first < 0 || !slices.ContainsFunc(groups[first:], group.writes) {
		return groups
	}
	var calls [][]*Call
	for _, g := range groups[first:] {
		calls = append(calls, g.calls)
	}
	if len(calls) == 1 || !mayRepeatKey(calls...) {
		return groups
	}
	later := 0
	for _, g := range groups[first+1:] {
		later += len(g.calls)
	}
	behind := history{byKey: make(map[string]trace, later)}
	for i := len(groups) - 1; i >= first; i-- {
		g := &groups[i]
		if refusable(*g) && slices.ContainsFunc(g.calls, behind.forbids) {
			if g.merge == pack && len(g.calls) >= worthATrip {
				g.endsTrip = true
				clear(behind.byKey)
				behind = history{byKey: behind.byKey}
			} else {
				g.merge = nil
			}
		}
		if i == first {
			break
		}
		for _, call := range g.calls {
			behind.add(call, false)
		}
	}
	return groups
}
