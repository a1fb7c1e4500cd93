package engine

import "github.com/redis/go-redis/v9"

// A hook may know only the commands that the application writes, so that a merge that Renames
// would get past it. Earlier calls need not show that: the hook may edit keys only for some
// contexts, such as a tenant's, or undo its edits before it returns. So the first call of such a
// merge goes right before it, unmerged, as a witness. If the hooks edit that key, the merged
// command is withdrawn, and its members are sent alone.

// needsWitness reports whether a command of m must have a witness. A round trip of several
// callers has none of their contexts, so there it takes only one that has passed.
func (r *Runner) needsWitness(m *Merge) bool {
	if m == nil || !m.Renames {
		return false
	}
	return !r.Concurrent || !r.Conn.passed(trial{m, true}) && !r.Conn.passed(trial{m, false})
}

// witnessed wraps a merged command, in order to look at its witness while the hooks' edits stand.
type witnessed struct {
	redis.Cmder
	witness    *Request
	witnessCmd redis.Cmder
	withdrawn  bool
}

// swearIn wraps those of cmds that follow a witness.
func swearIn(commands []*Call, cmds []redis.Cmder) {
	for i, command := range commands {
		if p := command.parts; p != nil && p.followsWitness {
			p.witnessed = &witnessed{Cmder: cmds[i], witness: commands[i-1].Request, witnessCmd: cmds[i-1]}
			cmds[i] = p.witnessed
		}
	}
}

// Args withdraws the command if its witness has been edited. go-redis asks for the words once
// all hooks have run, and the server refuses a PING with so many.
func (w *witnessed) Args() []any {
	words := w.Cmder.Args()
	if w.withdrawn || w.witnessEdited() {
		w.withdrawn = true
		return append([]any{"ping"}, words[1:]...)
	}
	return words
}

func (w *witnessed) witnessEdited() bool { return hookEffect(w.witness, w.witnessCmd) == keysEdited }

// withdrawn reports whether c is a merged command whose reply must be ignored. A read may have
// gone to another replica than its witness, before that was edited.
func (c *Call) withdrawn() bool {
	if c.parts == nil || c.parts.witnessed == nil {
		return false
	}
	w := c.parts.witnessed
	return w.withdrawn || c.Effect == Read && w.witnessEdited()
}
