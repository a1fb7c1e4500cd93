package handle

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/slot"
)

// maxArgs keeps one command short, and within what Lua's unpack can pass on.
const maxArgs = 4000

// Draft is a request of a handle. Its methods change the request, so one draft makes one Op.
type Draft struct {
	*engine.Request
	client *engine.Client
}

// Op completes d with the decoder of its reply.
func Op[T any](d Draft, decode func(reply any) (T, error)) client.Op[T] {
	return client.Op[T](engine.NewOp(d.client, d.Request, decode))
}

// Failed returns an Op that sends nothing and gives err.
func Failed[T any](h *client.Handle, name string, err error) client.Op[T] {
	return Op[T](Draft{&engine.Request{Name: name, Key: h.Key(), Err: err}, Client(h)}, nil)
}

// Nothing is the Op for input that leaves nothing to do. It gives the zero T.
func Nothing[T any](h *client.Handle, name string) client.Op[T] {
	return Op(Read(h, name, "exists"), func(any) (zero T, _ error) { return zero, nil })
}

// Command drafts "command key args…" and leaves the expiry out. The command is a string
// constant. The draft keeps args.
func Command(h *client.Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	b := Of(h)
	r := b.Request(name, effect, command, args)
	r.Err = b.Err()
	if len(args) > maxArgs && command != nil {
		r.Err = engine.Invalid("%d arguments, and one Op takes at most %d: use the direct method, which splits them", len(args), maxArgs)
	}
	return Draft{r, b.Client()}
}

// Read drafts "command key args…" for a command that changes nothing. Equal reads in one
// round trip are sent once, so one whose answer is random must say Merging(nil).
func Read(h *client.Handle, name string, command any, args ...any) Draft {
	return Command(h, name, engine.Read, command, args...).Merging(merge.EqualReads)
}

// Write drafts "command key args…" together with h's expiry.
func Write(h *client.Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	d := Command(h, name, effect, command, args...)
	if effect != engine.Read {
		d.Expiry = Of(h).Expiry()
	}
	return d
}

// Multi is like Write, for a command whose keys do not simply follow it. *client.Handle
// arguments stand for them, and h must be among these.
func Multi(h *client.Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	d := Write(h, name, effect, command, args...)
	d.KeysInArgs = true
	own := slices.Index(args, any(h))
	for at, arg := range args {
		other, isKey := arg.(*client.Handle)
		switch {
		case at == own:
			args[at] = engine.KeyRef(0)
		case isKey:
			d.Others = append(d.Others, other.Key())
			args[at] = engine.KeyRef(len(d.Others))
			d.Check(Of(h).CheckTogether(Of(other)))
		}
	}
	return d
}

// Script drafts a call of s on h's key, with h's expiry if it writes.
func Script(h *client.Handle, name string, effect engine.Effect, s *engine.Script, args ...any) Draft {
	d := Write(h, name, effect, nil, args...)
	d.Script = s
	return d
}

// WithHelpers adds helper keys of the handle to a script's keys. They need no check: they are
// in its slot, and on a Ring they live wherever its key does.
func (d Draft) WithHelpers(roles ...string) Draft {
	for _, role := range roles {
		d.Others = append(d.Others, slot.Helper(d.Key, role))
	}
	return d
}

// WithKeyOf adds the key of other to a script's keys. It must lie with that of h.
func (d Draft) WithKeyOf(h, other *client.Handle) Draft {
	d.Others = append(d.Others, other.Key())
	if len(d.Others) > maxArgs {
		d.Check(engine.Invalid("too many keys; the most is %d", maxArgs))
	}
	return d.Check(Of(h).CheckTogether(Of(other)))
}

// Check refuses d if err is not nil.
func (d Draft) Check(err error) Draft {
	d.Request.Check(err)
	return d
}

// Merging lets d share a command with its like.
func (d Draft) Merging(m *engine.Merge) Draft {
	d.Merge = m
	return d
}

// As reads the reply with a typed command of go-redis.
func (d Draft) As(reader engine.Reader) Draft {
	d.Reader = reader
	return d
}

// AsString reads the reply as go-redis's own Get does, for reply.String.
func (d Draft) AsString() Draft {
	return d.As(func(ctx context.Context, words []any) redis.Cmder { return redis.NewStringCmd(ctx, words...) })
}

// AsStrings reads the reply for reply.Strings.
func (d Draft) AsStrings() Draft {
	return d.As(func(ctx context.Context, words []any) redis.Cmder { return redis.NewStringSliceCmd(ctx, words...) })
}

// AsScored reads members with their scores, as a *redis.ZSliceCmd.
func (d Draft) AsScored() Draft {
	return d.As(func(ctx context.Context, words []any) redis.Cmder { return redis.NewZSliceCmd(ctx, words...) })
}

// AsPresence reads for reply.Present whether a SET was made.
func (d Draft) AsPresence() Draft {
	return d.As(func(ctx context.Context, words []any) redis.Cmder { return redis.NewBoolCmd(ctx, words...) })
}

// AsMap reads the reply for reply.Map.
func (d Draft) AsMap() Draft {
	return d.As(func(ctx context.Context, words []any) redis.Cmder { return redis.NewMapStringStringCmd(ctx, words...) })
}

// AsBlockingPop reads the reply of a BLPOP or BRPOP on one key, for reply.Strings.
func (d Draft) AsBlockingPop() Draft {
	d.Alone = true
	return d.As(func(ctx context.Context, words []any) redis.Cmder {
		// Only a command that go-redis has made for blocking may outlast its ReadTimeout, and
		// that cannot block for less than a second. So it gets our words.
		cmd := d.client.Conn().Redis.Pipeline().BLPop(ctx, time.Second, d.Key)
		copy(cmd.Args(), words)
		return cmd
	})
}

// CheckCount refuses a number of elements that is not positive.
func CheckCount(n int64) error {
	if n < 1 {
		return engine.Invalid("n is %d, and must be positive", n)
	}
	return nil
}
