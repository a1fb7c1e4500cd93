package geo

import (
	"cmp"
	"context"
	_ "embed"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// AddIfAbsent adds member at p unless it exists, and reports whether it did so, as
// GEOADD NX does.
func (o *Ops[T]) AddIfAbsent(ctx context.Context, member T, p Point) (bool, error) {
	return o.AddIfAbsentOp(member, p).Run(ctx)
}

// AddIfAbsentOp is the Op of AddIfAbsent.
func (o *Ops[T]) AddIfAbsentOp(member T, p Point) client.Op[bool] {
	return o.addIfOp("geo.AddIfAbsent", ifAbsent, Place[T]{member, p})
}

// AddIfPresent moves member to p if it exists, as GEOADD XX does, and reports whether
// it exists.
func (o *Ops[T]) AddIfPresent(ctx context.Context, member T, p Point) (bool, error) {
	return o.AddIfPresentOp(member, p).Run(ctx)
}

// AddIfPresentOp is the Op of AddIfPresent.
func (o *Ops[T]) AddIfPresentOp(member T, p Point) client.Op[bool] {
	return o.addIfOp("geo.AddIfPresent", ifPresent, Place[T]{member, p})
}

// AddManyIfAbsent is AddIfAbsent for any number of places, and returns how many it
// added. It is atomic for each 400.
func (o *Ops[T]) AddManyIfAbsent(ctx context.Context, places []Place[T]) (int64, error) {
	return o.addManyIf(ctx, "geo.AddManyIfAbsent", ifAbsent, places)
}

// AddManyIfPresent is AddIfPresent for any number of places, and returns how many
// existed. It is atomic for each 400.
func (o *Ops[T]) AddManyIfPresent(ctx context.Context, places []Place[T]) (int64, error) {
	return o.addManyIf(ctx, "geo.AddManyIfPresent", ifPresent, places)
}

// A condition is a write of scores and members. Not every server has GEOADD NX and XX, but
// all have them for ZADD, which also spares the server two numbers to parse.
type condition struct {
	draft func(h *client.Handle, name string, scored []any) handle.Draft
	count func(reply any) (int64, error) // of the members that met it
	merge *engine.Merge                  // of calls for one member
}

var (
	ifAbsent  = &condition{draftIfAbsent, reply.Int, nil}
	ifPresent = &condition{draftIfPresent, countPresent, mergeMoves}
)

func draftIfAbsent(h *client.Handle, name string, scored []any) handle.Draft {
	return handle.Write(h, name, engine.SameData, "zadd", append([]any{"nx"}, scored...)...)
}

//go:embed move.lua
var moveLua string

var moveScript = engine.NewExpiringScript(moveLua)

func draftIfPresent(h *client.Handle, name string, scored []any) handle.Draft {
	return handle.Script(h, name, engine.SameData, moveScript, scored...)
}

func countPresent(r any) (int64, error) {
	flags, err := reply.String(r)
	return int64(strings.Count(flags, "\x01")), err
}

// mergeMoves lets calls of move.lua share one. Each gets its own byte of the reply.
var mergeMoves = &engine.Merge{Limit: 3 * addChunk, Join: func(members []*engine.Call) engine.Merged {
	r := *members[0].Request
	r.Args = make([]any, 0, 2*len(members))
	for _, member := range members {
		r.Args = append(r.Args, member.Args...)
	}
	return engine.Merged{Request: &r, Split: func(answer, _ any) bool {
		flags, _ := answer.(string)
		for i, member := range members {
			if len(flags) == len(members) {
				member.Reply = flags[i : i+1]
			} else {
				member.Err = reply.Unexpected(answer)
			}
		}
		return false
	}}
}}

func (o *Ops[T]) addIfOp(name string, c *condition, place Place[T]) client.Op[bool] {
	member, err := o.coder.Encode(place.Member)
	d := c.draft(&o.Handle, name, []any{place.Point.score(), member})
	return handle.Op(d.Merging(c.merge).Check(place.Point.check()).Check(err), func(r any) (bool, error) {
		n, err := c.count(r)
		return n > 0, err
	})
}

const (
	chunkBytes = 256 << 10 // of members in one command, as for AddMany
	tripChunks = 32        // commands in one round trip
)

func (o *Ops[T]) addManyIf(ctx context.Context, name string, c *condition, places []Place[T]) (int64, error) {
	ops := func(yield func(client.Op[int64]) bool) {
		for rest := places; len(rest) > 0; {
			scored, err := o.nextChunk(rest)
			if !yield(handle.Op(c.draft(&o.Handle, name, scored).Check(err), c.count)) {
				return
			}
			rest = rest[len(scored)/2:]
		}
	}
	return handle.Call(ctx, &o.Handle, name, func(ctx context.Context) (int64, error) {
		if err := cmp.Or(handle.Of(&o.Handle).Err(), checkPlaces(places)); err != nil {
			return 0, err
		}
		var total int64
		err := handle.RunAll(ctx, &o.Handle, tripChunks, ops, func(n int64) { total += n })
		return handle.ZeroOnError(total, err)
	})
}

// nextChunk returns the score and member of as many of the places as one command takes.
func (o *Ops[T]) nextChunk(places []Place[T]) ([]any, error) {
	places = places[:min(len(places), addChunk)]
	args := handle.NewBulkArgs(2 * len(places))
	bytes := 0
	for _, place := range places {
		member, err := o.coder.Encode(place.Member)
		if err != nil {
			return nil, err
		}
		args.AddInt(place.Point.score())
		args.AddString(member)
		bytes += len(member)
		if bytes >= chunkBytes {
			break
		}
	}
	return args.List(), nil
}
