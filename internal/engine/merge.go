package engine

import (
	"slices"

	"github.com/rediskit/rediskit/internal/slot"
)

// Merge declares how requests of one kind share a command, such that each gets the result
// that it would have had alone. Requests merge when they have the same Merge, command, keys
// and expiry. Package merge has those for Redis's own commands.
type Merge struct {
	// Limit is the most arguments in one command, with one more counted for each member.
	// Zero means no limit.
	Limit int
	// AcrossKeys lets requests on different keys merge: on one server all of them, and
	// elsewhere those with one hash tag.
	AcrossKeys bool
	// WithHelpers says that a request's Others are helpers in the slot of its Key, and so
	// differ between the requests that AcrossKeys lets merge.
	WithHelpers bool
	// Refusable says that the server may refuse the merged command where it would have run
	// the members: an ACL, slots or an overflow can. They are then sent alone.
	Refusable bool
	// Renames says that the merged command is of another kind than its members', which a hook
	// may not know. Such a merge must be Refusable.
	Renames bool
	// Topic, if set, returns what else requests must have in common.
	Topic func(*Request) string
	// Alike, if set, has the last word on two requests.
	Alike func(a, b *Request) bool
	// Join merges two calls or more. It must not change their requests.
	Join func(members []*Call) Merged
}

// Merged is the command that stands for several calls.
type Merged struct {
	Request *Request
	// Check, if set, makes a read that settles what the reply may leave open. It is sent
	// right behind the command, unless recent commands have not needed theirs.
	Check func() *Request
	// Split gives each member its Reply or Err after a success. checked is the reply to
	// Check, or nil. Split reports whether it had a use for that.
	Split func(reply, checked any) (needsCheck bool)
}

// parts is what makes a Call a merged command.
type parts struct {
	Merged
	merge   *Merge
	members []*Call
	check   *Call

	followsWitness bool
	witnessed      *witnessed // its go-redis command then, once it is under way
}

// needlessChecks is after how many needless Checks the next ones are left out.
const needlessChecks = 16

// join makes the command for members. mustCheck is for a round trip that writes: a read that is
// sent again by itself may reach a replica which lacks those writes.
func (c *Conn) join(m *Merge, members []*Call, mustCheck bool) *Call {
	p := &parts{Merged: m.Join(members), merge: m, members: members}
	if p.Check != nil && (mustCheck || c.needlessCheck.Load() < needlessChecks) {
		p.check = &Call{Request: p.Check()}
	}
	withSource := slices.ContainsFunc(members, func(member *Call) bool { return member.withSource })
	return &Call{Request: p.Request, parts: p, withSource: withSource}
}

// split shares the outcome of a merged command among its members.
func (c *Conn) split(command *Call) {
	p := command.parts
	for _, member := range p.members {
		member.Reply, member.Err = nil, command.Err
		member.merged, member.delegated = true, command.delegated
	}
	c.noteMerge(p, command.Err)
	if command.Err == nil {
		c.splitReply(command.Reply, p)
	}
	for _, member := range p.members {
		if member.parts != nil {
			c.split(member)
		}
	}
}

func (c *Conn) splitReply(reply any, p *parts) {
	var checked any
	if p.check != nil {
		checked = p.check.Reply
	}
	switch needed := p.Split(reply, checked); {
	case needed:
		c.needlessCheck.Store(0)
	case p.check != nil:
		c.needlessCheck.Add(1)
	}
}

// mergeKey is what calls must have in common in order to merge.
type mergeKey struct {
	merge        *Merge
	place, topic string
}

func (c *Conn) mergeKeyOf(m *Merge, call *Call) mergeKey {
	k := mergeKey{merge: m, place: call.Key}
	switch {
	case m.AcrossKeys && c.Topology == Single && !c.EnforcesSlots():
		k.place = ""
	case m.AcrossKeys:
		// Keys that only happen to share a shard part when the Ring changes.
		k.place = slot.Tag(call.Key)
	}
	if m.Topic != nil {
		k.topic = m.Topic(call.Request)
	}
	return k
}

// alike reports whether two calls with the same mergeKey may share a command.
func (m *Merge) alike(a, b *Call) bool {
	if m == pack {
		// A full server allows what adds nothing, and lets a script that has written go on writing.
		return a.Fresh == b.Fresh && (a.Command == b.Command || addsNothing(a) == addsNothing(b))
	}
	return a.Command == b.Command && a.Script == b.Script && a.Expiry == b.Expiry && a.Traits == b.Traits &&
		(m.WithHelpers || slices.Equal(a.Others, b.Others)) && (m.Alike == nil || m.Alike(a.Request, b.Request))
}

func (m *Merge) refusable(members []*Call) bool {
	return m.Refusable || m == pack && packRefusable(members)
}

// ownMerge returns the merge that a call's request declares.
func ownMerge(call *Call) *Merge {
	if call.Expiry.past() {
		return nil
	}
	return call.Merge
}
