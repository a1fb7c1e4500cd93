package stream

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

var (
	//go:embed claim.lua
	claimLua string
	//go:embed assign.lua
	assignLua string
	//go:embed info.lua
	infoLua string
	//go:embed prune.lua
	pruneLua string

	claimScript  = engine.NewScript(infoLua, claimLua)
	assignScript = engine.NewScript(infoLua, assignLua)
	pruneScript  = engine.NewScript(infoLua, pruneLua)
)

// nobody is the consumer that owns the entries which wait for another try. So an entry under
// a real consumer's name is one that it is working on, or one that it never heard of.
const nobody = "rediskit:waiting"

// member is one consumer of a group as the server sees it: its methods are the commands. The
// server's count of an entry's deliveries serves as the count of its tries.
type member struct {
	stream      *client.Handle
	group, name string
	claimAfter  time.Duration
}

// send runs op. It may be on a goroutine of the library, where nobody could recover the panic
// of a hook.
func send[T any](ctx context.Context, op client.Op[T]) (result T, err error) {
	err = engine.Recovering(func() (err error) {
		result, err = handle.Send(ctx, op)
		return err
	})
	return result, err
}

func exec(ctx context.Context, d handle.Draft) error {
	_, err := send(ctx, handle.Op(d, reply.None))
	return err
}

// command drafts a command on the stream. A consumer does not renew the stream's expiry.
func (m *member) command(effect engine.Effect, command any, args ...any) handle.Draft {
	return fresh(handle.Command(m.stream, consumeName, effect, command, args...))
}

func (m *member) script(effect engine.Effect, script *engine.Script, args ...any) handle.Draft {
	d := m.command(effect, nil, args...)
	d.Script = script
	return d
}

// createGroup makes the stream and the group, unless they exist. It applies the stream's
// expiry, since no Add may ever follow.
func (m *member) createGroup(ctx context.Context) error {
	d := handle.Multi(m.stream, consumeName, engine.Guarded, "xgroup", "create", m.stream, m.group, lowestID, "mkstream")
	if d.Expiry.Mode == engine.Plain || d.Expiry.Mode == engine.Keep {
		// With no script around it, only go-redis's own command tells a Ring where the key is.
		d.Reader = func(ctx context.Context, _ []any) redis.Cmder {
			return commands(m.stream).XGroupCreateMkStream(ctx, m.stream.Key(), m.group, lowestID)
		}
	}
	err := exec(ctx, fresh(d))
	if engine.Says(err, "BUSYGROUP") {
		return nil
	}
	return err
}

func (m *member) read(ctx context.Context, count int, block time.Duration) (page, error) {
	return send(ctx, readGroupOp(m.stream, consumeName, m.group, m.name, count, block))
}

func (m *member) acknowledge(ctx context.Context, ids []string) error {
	args := handle.NewBulkArgs(1 + len(ids))
	args.Add(m.group)
	for _, id := range ids {
		args.AddString(id)
	}
	return exec(ctx, m.command(engine.Guarded, "xack", args.List()...))
}

// pendingPageLen is how many pending entries one command lists or changes.
const pendingPageLen = 100

// listIdle returns a page of the IDs, from first on, of the entries that may be claimed.
func (m *member) listIdle(ctx context.Context, first string) ([]string, error) {
	return m.list(ctx, m.group, "idle", m.claimAfter.Milliseconds(), first, End, pendingPageLen)
}

// listOwn returns a page of the IDs, from first on, of the entries under m's name.
func (m *member) listOwn(ctx context.Context, first string) ([]string, error) {
	return m.list(ctx, m.group, first, End, pendingPageLen, m.name)
}

func (m *member) list(ctx context.Context, args ...any) ([]string, error) {
	return send(ctx, handle.Op(m.command(engine.Read, "xpending", args...), reply.Slice(func(r any) (string, error) {
		pending, err := reply.Tuple(r, 4)
		if err != nil {
			return "", err
		}
		return reply.String(pending[0])
	})))
}

// delivery is an entry, and the number of the try that it is delivered for.
type delivery struct {
	redis.XMessage
	tries int
}

// claim takes an idle entry. It returns nil if somebody else was first, and a delivery with no
// Values if the entry is gone from the stream.
func (m *member) claim(ctx context.Context, id string) (*delivery, error) {
	d := m.script(engine.Once, claimScript, m.group, m.name, m.claimAfter.Milliseconds(), id)
	return send(ctx, handle.Op(d, func(r any) (*delivery, error) {
		parts, err := reply.Array(r)
		if len(parts) == 0 {
			return nil, err
		}
		tries, err := reply.Int(parts[0])
		claimed := &delivery{redis.XMessage{ID: id}, int(tries)}
		if err != nil || len(parts) == 1 {
			return claimed, err
		}
		claimed.Values = map[string]any{}
		return claimed, reply.Pairs(parts[1], func(name string, value any) { claimed.Values[name] = value })
	}))
}

// renew keeps entries from being claimed, and counts no try.
func (m *member) renew(ctx context.Context, ids []string) error {
	return m.assign(ctx, m.name, 0, 0, ids)
}

// giveBack lets any consumer claim entries at once, and takes back the try that was counted
// at their delivery.
func (m *member) giveBack(ctx context.Context, ids []string) error {
	return m.assign(ctx, nobody, m.claimAfter, 1, ids)
}

// postpone lets any consumer claim an entry after delay.
func (m *member) postpone(ctx context.Context, id string, delay time.Duration) error {
	return m.assign(ctx, nobody, m.claimAfter-delay, 0, []string{id})
}

func (m *member) assign(ctx context.Context, owner string, idle time.Duration, triesBack int, ids []string) error {
	for chunk := range slices.Chunk(ids, pendingPageLen) {
		args := []any{m.group, m.name, owner, idle.Milliseconds(), triesBack}
		for _, id := range chunk {
			args = append(args, id)
		}
		if err := exec(ctx, m.script(engine.Guarded, assignScript, args...)); err != nil {
			return err
		}
	}
	return nil
}

// copyAside adds an entry to the group's stream of those that are set aside. It is no script,
// which a migrating slot would refuse until that stream exists.
func (m *member) copyAside(ctx context.Context, entry redis.XMessage, cause error) error {
	const maxErrorBytes = 1000
	text := cause.Error()
	values := maps.Clone(entry.Values)
	values[IDField] = entry.ID
	values[ErrorField] = text[:min(len(text), maxErrorBytes)]
	d := fresh(handle.Command(asideOf(m.stream, m.group), consumeName, engine.Once, "xadd", "*"))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		d.Args = append(d.Args, name, values[name])
	}
	return exec(ctx, d)
}

// prune deletes the names that have no entries, and are silent or among the two at most that
// have left.
func (m *member) prune(ctx context.Context, left ...any) error {
	args := append([]any{m.group, m.claimAfter.Milliseconds()}, left...)
	return exec(ctx, m.script(engine.Guarded, pruneScript, args...))
}
