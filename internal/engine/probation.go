package engine

import (
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/slot"
)

// A merge that sends other commands than the application's own can meet a hook, a server or an
// ACL that does not know them. This file is what a Conn finds out about that.

// What the hooks are known to do to keys.
const (
	keysUnseen = iota
	keysIntact
	keysEdited
)

// noteKey looks at a command that has been sent, for a hook's edit of its key.
func (c *Conn) noteKey(r *Request, cmd redis.Cmder) {
	switch hookEffect(r, cmd) {
	case keysEdited:
		c.hooks.Store(keysEdited)
	case keysIntact:
		if c.hooks.Load() == keysUnseen {
			c.hooks.CompareAndSwap(keysUnseen, keysIntact)
		}
	}
}

// hookEffect tells what the hooks have done to the key in cmd, the command of r.
func hookEffect(r *Request, cmd redis.Cmder) int32 {
	at := 1
	if r.scripted() {
		at = 3
	}
	words := cmd.Args()
	if r.KeysInArgs || len(words) <= at {
		return keysUnseen
	}
	if key, ok := words[at].(string); !ok || key != r.Key {
		return keysEdited
	}
	return keysIntact
}

// EditsKeys reports whether a hook has been seen to change a key, as by a prefix.
func (c *Conn) EditsKeys() bool { return c.hooks.Load() == keysEdited }

// foreign reports whether m sends another command, or names other keys, than its members would.
func (m *Merge) foreign() bool { return m.Refusable || m.AcrossKeys }

// forbiddenFor is for how long a merge is left alone once the server has forbidden it.
const forbiddenFor = time.Minute

// allows reports whether m may be used. A hook that edits keys need not know where a merged
// command has them, so a foreign merge waits until a key has come through unchanged.
func (c *Conn) allows(m *Merge) bool {
	if !m.foreign() {
		return true
	}
	when, forbidden := c.forbiddenMerges.Load(m)
	return c.hooks.Load() == keysIntact && (!forbidden || time.Since(when.(time.Time)) > forbiddenFor)
}

// trial is a kind of merged command that a server may or may not take.
type trial struct {
	merge  *Merge
	spread bool // its keys lie in several slots
}

func (c *Conn) trialOf(m *Merge, members []*Call) trial {
	if c.Topology != Single {
		return trial{m, false}
	}
	tag := slot.Tag(members[0].Key)
	return trial{m, m.AcrossKeys && slices.ContainsFunc(members, func(call *Call) bool { return slot.Tag(call.Key) != tag })}
}

// noteMerge records how the server has taken a merged command.
func (c *Conn) noteMerge(p *parts, err error) {
	switch {
	case !p.merge.foreign():
	case err == nil && !c.passed(c.trialOf(p.merge, p.members)):
		c.passedTrials.Store(c.trialOf(p.merge, p.members), true)
	case err != nil && mergeForbidden(err):
		c.forbiddenMerges.Store(p.merge, time.Now())
		c.passedTrials.Delete(trial{p.merge, false})
		c.passedTrials.Delete(trial{p.merge, true})
	}
}

func (c *Conn) passed(t trial) bool {
	_, passed := c.passedTrials.Load(t)
	return passed
}

// onProbation keeps writes from following a kind of merged command that the server has yet to
// take. An older server refuses some as a matter of course, and the writes would then overtake
// its members. A small one is undone. After a large one, the groups that it returns end.
func (c *Conn) onProbation(groups []group) []group {
	lastWrite := len(groups) - 1
	for lastWrite > 0 && !groups[lastWrite].writes() {
		lastWrite--
	}
	for i := range lastWrite {
		g := &groups[i]
		switch {
		case g.merge == nil || !g.merge.foreign() || c.passed(c.trialOf(g.merge, g.calls)):
		case len(g.calls) >= worthATrip:
			return groups[:i+1]
		default:
			g.merge = nil
		}
	}
	return groups
}
