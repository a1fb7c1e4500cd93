package handle

import (
	"cmp"
	"context"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/slot"
)

// maxArgs keeps one command short, and within what Lua's unpack can pass on.
const maxArgs = 4000

// Draft is a request of a handle, or the reason why it must not be sent. Its methods
// change the request, so one draft makes one Op.
type Draft struct {
	*engine.Request
	client *engine.Client
	err    error
}

// Op completes d with the decoder of its reply.
func Op[T any](d Draft, decode func(reply any) (T, error)) engine.Op[T] {
	if d.err != nil {
		return engine.Failed[T](d.Name, d.Key, d.err)
	}
	return engine.NewOp(d.client, d.Request, decode)
}

// From drafts a request that the caller has built and checked.
func From(h *Handle, r *engine.Request) Draft { return Draft{Request: r, client: h.client} }

// Nothing is the Op for input that leaves nothing to do. It gives the zero T.
func Nothing[T any](h *Handle, name string) engine.Op[T] {
	return Op(Read(h, name, "exists"), func(any) (zero T, _ error) { return zero, nil })
}

// Unless refuses d if err is not nil.
func (d Draft) Unless(err error) Draft {
	if d.err == nil {
		d.err = err
	}
	return d
}

// Merging lets d share a command with its like; the last own arguments are its part.
func (d Draft) Merging(m *engine.Merge, own int) Draft {
	d.Merge, d.Own = m, int32(own)
	return d
}

// AsStrings reads the reply for reply.Strings.
func (d Draft) AsStrings() Draft {
	d.Cmd = func(ctx context.Context, args []any) redis.Cmder { return redis.NewStringSliceCmd(ctx, args...) }
	return d
}

// AsScored reads members with their scores, as a *redis.ZSliceCmd.
func (d Draft) AsScored() Draft {
	d.Cmd = func(ctx context.Context, args []any) redis.Cmder { return redis.NewZSliceCmd(ctx, args...) }
	return d
}

// AsPresence reads for reply.Present whether a SET was made. A nil reply costs
// go-redis many allocations in any other type of command.
func (d Draft) AsPresence() Draft {
	d.Cmd = func(ctx context.Context, args []any) redis.Cmder { return redis.NewBoolCmd(ctx, args...) }
	return d
}

// AsMap reads the reply for reply.Map.
func (d Draft) AsMap() Draft {
	d.Cmd = func(ctx context.Context, args []any) redis.Cmder { return redis.NewMapStringStringCmd(ctx, args...) }
	return d
}

// CheckCount refuses a number of elements that is not positive.
func CheckCount(n int64) error {
	if n < 1 {
		return engine.Invalid("n is %d, and must be positive", n)
	}
	return nil
}

// Check returns what is wrong with h's options.
func Check(h *Handle) error {
	if h.expiry.Millis < 0 {
		return engine.Invalid("the handle's TTL is negative; it must be positive, or 0 for none")
	}
	return h.codecErr
}

// begin drafts "command key", with room for n more arguments.
func begin(h *Handle, name string, effect engine.Effect, command any, n int) Draft {
	r := engine.NewRequest(name, h.key, effect, 2+n)
	r.Args = append(r.Args, command, h.key)
	return From(h, r)
}

func checked(h *Handle, d Draft) Draft {
	if n := len(d.Args) - 2; n > maxArgs {
		d.err = engine.Invalid("%d arguments, and one Op takes at most %d: use the direct method, which splits them", n, maxArgs)
	}
	return d.Unless(Check(h))
}

// bare drafts "command key args…" without regard to h's options.
func bare(h *Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	d := begin(h, name, effect, command, len(args))
	d.Args = append(d.Args, args...)
	return d
}

// Command drafts "command key args…" and leaves the expiry to the caller. The
// command is a string constant, which as an any needs no allocation.
func Command(h *Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	return checked(h, bare(h, name, effect, command, args...))
}

// Read drafts "command key args…" for a command that changes nothing.
func Read(h *Handle, name string, command any, args ...any) Draft {
	return Command(h, name, engine.Read, command, args...)
}

// Write drafts "command key args…" together with h's expiry.
func Write(h *Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	return expiring(h, Command(h, name, effect, command, args...), 1)
}

// Multi drafts a command on several keys, for which *Handle arguments stand. h must
// be among them, and the others must stand together. A write applies h's expiry.
func Multi(h *Handle, name string, effect engine.Effect, args ...any) Draft {
	d := From(h, engine.NewRequest(name, h.key, effect, len(args)))
	d.Args = append(d.Args, args...)
	keyAt := append(make([]int, 0, 8), slices.Index(args, any(h)))
	for at, arg := range args {
		if other, ok := arg.(*Handle); ok {
			d.Args[at] = other.key
			if at != keyAt[0] {
				d.err, keyAt = cmp.Or(d.err, checkTogether(h, other)), append(keyAt, at)
				d.SetOthers(keyAt[1], at+1)
			}
		}
	}
	return expiring(h, checked(h, d), keyAt...)
}

// Script drafts a call of s on h's key and others, which must lie with it. For
// a write, h's expiry mode and milliseconds come before argv.
func Script(h *Handle, name string, effect engine.Effect, s *engine.Script, others []*Handle, argv ...any) Draft {
	d := Draft{client: h.client, err: Check(h)}
	keys := append(make([]string, 0, 4), h.key)
	for _, other := range others {
		keys = append(keys, other.key)
		if other.client != nil {
			d.err = cmp.Or(d.err, checkTogether(h, other))
		}
	}
	if len(others) > maxArgs {
		d.err = engine.Invalid("%d keys, and the most is %d", len(others), maxArgs)
	}
	d.Request = s.Request(name, effect, keys, 2+len(argv))
	if effect != engine.Read {
		d.Args = append(d.Args, uint8(h.expiry.Mode), h.expiry.Millis)
	}
	d.Args = append(d.Args, argv...)
	return d
}

// Helper stands in [Script] for a helper key of h. It needs no check: it is in
// h's slot, and on a Ring it lives wherever h's key does.
func Helper(h *Handle, role string) *Handle {
	return &Handle{key: slot.Helper(h.key, role)}
}
