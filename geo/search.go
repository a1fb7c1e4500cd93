package geo

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Query describes a search around a center. Give a Radius, or a Width and a Height.
type Query struct {
	Radius        Distance // of a circle
	Width, Height Distance // of a box, east to west and north to south

	FarthestFirst bool  // the default is nearest first
	Limit         int64 // the most hits; 0 for all
	Any           bool  // stop at the first Limit hits, which need not be the nearest
}

// Hit is a member that a search has found.
type Hit[T any] struct {
	Member   T
	Point    Point
	Distance Distance // from the center
}

// appendTo adds q to the arguments of a GEOSEARCH.
func (q Query) appendTo(args []any) ([]any, error) {
	usable := func(d Distance) bool { return d >= 0 && !math.IsInf(float64(d), 1) }
	box := q.Width != 0 || q.Height != 0
	switch {
	case !usable(q.Radius) || !usable(q.Width) || !usable(q.Height):
		return args, engine.Invalid("a radius, width or height must be finite and not negative")
	case box && (q.Radius != 0 || q.Width == 0 || q.Height == 0):
		return args, engine.Invalid("a Query takes a Radius, or both a Width and a Height")
	case q.Limit < 0 || q.Any && q.Limit == 0:
		return args, engine.Invalid("Limit is %d, and must not be negative, nor 0 with Any", q.Limit)
	case box:
		args = append(args, "bybox", q.Width.Meters(), q.Height.Meters(), "m")
	default:
		args = append(args, "byradius", q.Radius.Meters(), "m")
	}
	if args = append(args, "asc"); q.FarthestFirst {
		args[len(args)-1] = "desc"
	}
	if q.Limit > 0 {
		args = append(args, "count", q.Limit)
	}
	if q.Any {
		args = append(args, "any")
	}
	return args, nil
}

// at returns the arguments of a search around a point.
func at(center Point, q Query) ([]any, error) {
	p := center.stored()
	args, err := q.appendTo(append(make([]any, 0, 14), "fromlonlat", p.Lon, p.Lat))
	if err == nil {
		err = center.check()
	}
	return args, err
}

// around returns the arguments of a search around a member.
func (o *Ops[T]) around(member T, q Query) ([]any, error) {
	args, err := o.coder.Add(append(make([]any, 0, 14), "frommember"), member)
	if err != nil {
		return args, err
	}
	return q.appendTo(args)
}

// Within returns the members within radius of center, nearest first.
func (o *Ops[T]) Within(ctx context.Context, center Point, radius Distance) ([]Hit[T], error) {
	return o.WithinOp(center, radius).Run(ctx)
}

// WithinOp is the Op of Within.
func (o *Ops[T]) WithinOp(center Point, radius Distance) client.Op[[]Hit[T]] {
	return o.SearchOp(center, Query{Radius: radius})
}

// Search returns the members that q finds around center (GEOSEARCH).
func (o *Ops[T]) Search(ctx context.Context, center Point, q Query) ([]Hit[T], error) {
	return o.SearchOp(center, q).Run(ctx)
}

// SearchOp is the Op of Search.
func (o *Ops[T]) SearchOp(center Point, q Query) client.Op[[]Hit[T]] {
	return handle.Op(o.search(at(center, q)), o.hits)
}

// SearchAround is like Search, around the point of a member, which is itself a
// hit. A missing member is ErrNotFound.
func (o *Ops[T]) SearchAround(ctx context.Context, member T, q Query) ([]Hit[T], error) {
	return o.SearchAroundOp(member, q).Run(ctx)
}

// SearchAroundOp is the Op of SearchAround.
func (o *Ops[T]) SearchAroundOp(member T, q Query) client.Op[[]Hit[T]] {
	return handle.Op(o.search(o.around(member, q)), func(r any) ([]Hit[T], error) {
		hits, err := o.hits(r)
		if err == nil && len(hits) == 0 { // Redis does not complain if the whole key is missing
			return nil, client.ErrNotFound
		}
		return hits, err
	})
}

func (o *Ops[T]) search(args []any, err error) handle.Draft {
	return handle.Read(&o.Handle, "geo.Search", "geosearch", append(args, "withdist", "withcoord")...).Unless(err)
}

func (o *Ops[T]) hits(r any) ([]Hit[T], error) { return reply.Slice(o.hit)(r) }

func (o *Ops[T]) hit(r any) (hit Hit[T], err error) {
	parts, err := reply.Tuple(r, 3)
	if err == nil {
		hit.Member, err = o.coder.One(parts[0])
	}
	if err == nil {
		hit.Distance, err = decodeDistance(parts[1])
	}
	if err == nil {
		hit.Point, err = decodePoint(parts[2])
	}
	return hit, err
}

// StoreSearch replaces o with the members of source that q finds around center,
// and returns their number (GEOSEARCHSTORE). A source in another slot or shard is
// ErrCrossSlot.
func (o *Ops[T]) StoreSearch(ctx context.Context, source *Ops[T], center Point, q Query) (int64, error) {
	return o.StoreSearchOp(source, center, q).Run(ctx)
}

// StoreSearchOp is the Op of StoreSearch.
func (o *Ops[T]) StoreSearchOp(source *Ops[T], center Point, q Query) client.Op[int64] {
	args, err := at(center, q)
	return o.store(source, args, err)
}

// StoreSearchAround is like StoreSearch, around a member of source.
func (o *Ops[T]) StoreSearchAround(ctx context.Context, source *Ops[T], member T, q Query) (int64, error) {
	return o.StoreSearchAroundOp(source, member, q).Run(ctx)
}

// StoreSearchAroundOp is the Op of StoreSearchAround.
func (o *Ops[T]) StoreSearchAroundOp(source *Ops[T], member T, q Query) client.Op[int64] {
	args, err := source.around(member, q)
	return o.store(source, args, err)
}

func (o *Ops[T]) store(source *Ops[T], args []any, err error) client.Op[int64] {
	args = append([]any{"geosearchstore", &o.Handle, &source.Handle}, args...)
	return handle.Op(handle.Multi(&o.Handle, "geo.StoreSearch", engine.Once, args...).Unless(err), reply.Int)
}

// Nearest returns the n members nearest to center, or all if there are fewer. It
// searches ever wider circles, so that the server does not sort the whole index.
func (o *Ops[T]) Nearest(ctx context.Context, center Point, n int64) ([]Hit[T], error) {
	if err := handle.CheckCount(n); err != nil {
		return nil, engine.Named("geo.Nearest", o.Key(), err)
	}
	for radius := 250 * Meter; ; radius *= 4 {
		hits, err := o.Search(ctx, center, Query{Radius: radius, Limit: n})
		if err != nil || int64(len(hits)) == n || radius > halfGlobe {
			return hits, err
		}
	}
}
