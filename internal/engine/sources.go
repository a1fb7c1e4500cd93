package engine

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// sourcesFor picks the scripts of a pipeline that go with their source. The others go by their
// digest, and NOSCRIPT has them sent again. That is too late where a later command has used the
// key meanwhile, and impossible in a transaction.
func (r *Runner) sourcesFor(ctx context.Context, commands []*Call) map[*Call]bool {
	if r.Concurrent || !slices.ContainsFunc(commands, (*Call).scripted) {
		return nil
	}
	type site struct {
		script *Script
		node   *redis.Client
	}
	withSource, loaded := make(map[*Call]bool), make(map[site]bool)
	for _, command := range commands {
		if script := command.script(); script != nil {
			node, _ := r.Conn.Node(ctx, command.Key)
			if r.Atomic || !loaded[site{script, node}] {
				withSource[command], loaded[site{script, node}] = true, true
			}
		}
	}
	if r.Conn.Topology == Single || !mayRepeatKey(commands) {
		return withSource
	}
	// A redirect or a hook can take a key to another node than the one that gets the source.
	var behind history
	for _, command := range slices.Backward(commands) {
		if command.scripted() && behind.forbids(command) {
			withSource[command] = true
		}
		behind.add(command, false)
	}
	return withSource
}
