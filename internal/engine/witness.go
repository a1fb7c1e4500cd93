package engine

import (
	"slices"

	"github.com/redis/go-redis/v9"
)

// A hook may edit keys only for some contexts, such as a tenant's, and know only the commands
// that the application writes. Earlier calls then say nothing about this one, and a merge that
// Renames would get past the hook. So one call of its kind goes before it unmerged, as a witness.
// If the hooks edit that key, the merged command is withdrawn, and its members are sent alone.

// witness is such a call, and while it is under way its go-redis command.
type witness struct {
	call *Call
	cmd  redis.Cmder
}

// edited reports whether the hooks have changed the key of w so far. w may be nil.
func (w *witness) edited() bool {
	return w != nil && w.cmd != nil && hookEffect(w.call.Request, w.cmd) == keysEdited
}

// witness returns the witness of a merged command, or nil.
func (c *Call) witness() *witness {
	if c.parts == nil {
		return nil
	}
	return c.parts.witness
}

// swearIn gives each witness of commands its own among cmds. One that went in an earlier round
// trip was not edited, or the rest would have been planned anew.
func swearIn(commands []*Call, cmds []redis.Cmder) {
	for _, command := range commands {
		w := command.witness()
		if w == nil || w.cmd != nil {
			continue
		}
		if at := slices.Index(commands, w.call); at >= 0 {
			w.cmd = cmds[at]
		}
	}
}

// Args withdraws a write whose witness has been edited. go-redis asks for the words once all
// hooks have run, and the server refuses a PING with so many.
func (u *unrepeatable) Args() []any {
	words := u.Cmder.Args()
	if u.withdrawn || u.witness.edited() {
		u.withdrawn = true
		return append([]any{"ping"}, words[1:]...)
	}
	return words
}

// withdrawn reports whether the reply to a merged command must be ignored.
func withdrawn(command *Call, cmd redis.Cmder) bool {
	if u, wrapped := cmd.(*unrepeatable); wrapped && command.Effect != Read {
		return u.withdrawn
	}
	return command.witness().edited()
}
