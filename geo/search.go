package geo

import (
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Hit is a member that a search has found.
type Hit[T any] struct {
	Member   T
	Point    Point
	Distance Distance // from the center
}

// Within returns the members within radius of center, nearest first.
func (o *Ops[T]) Within(ctx context.Context, center Point, radius Distance) ([]Hit[T], error) {
	return o.WithinOp(center, radius).Run(ctx)
}

// WithinOp is the Op of Within.
func (o *Ops[T]) WithinOp(center Point, radius Distance) client.Op[[]Hit[T]] {
	if radius == 0 { // a Query would take it for no shape at all
		radius = Meter / 1e6
	}
	return o.SearchOp(center, Query{Radius: radius})
}

// Search returns the members that q finds around center (GEOSEARCH).
func (o *Ops[T]) Search(ctx context.Context, center Point, q Query) ([]Hit[T], error) {
	return o.SearchOp(center, q).Run(ctx)
}

// SearchOp is the Op of Search.
func (o *Ops[T]) SearchOp(center Point, q Query) client.Op[[]Hit[T]] {
	return handle.Op(at(center, q).in(&o.Handle), o.hits)
}

// SearchAround is like Search, around the point of a member, which is itself a
// hit. A missing member is ErrNotFound.
func (o *Ops[T]) SearchAround(ctx context.Context, member T, q Query) ([]Hit[T], error) {
	return o.SearchAroundOp(member, q).Run(ctx)
}

// SearchAroundOp is the Op of SearchAround.
func (o *Ops[T]) SearchAroundOp(member T, q Query) client.Op[[]Hit[T]] {
	return handle.Op(o.around(member, q).in(&o.Handle), func(r any) ([]Hit[T], error) {
		hits, err := o.hits(r)
		if err == nil && len(hits) == 0 { // Redis does not complain if the whole key is missing
			return nil, client.ErrNotFound
		}
		return hits, err
	})
}

func (o *Ops[T]) hits(r any) ([]Hit[T], error) {
	found, err := locations(r)
	if err != nil {
		return nil, err
	}
	hits := make([]Hit[T], len(found))
	for i, f := range found {
		member, err := o.coder.Decode("", f.Name)
		if err != nil {
			return nil, err
		}
		hits[i] = Hit[T]{member, Point{f.Longitude, f.Latitude}, Distance(f.Dist)}
	}
	return hits, nil
}

// StoreSearch replaces o with the members of source that q finds around center,
// and returns their number (GEOSEARCHSTORE). A source in another slot or shard is
// ErrCrossSlot.
func (o *Ops[T]) StoreSearch(ctx context.Context, source *Ops[T], center Point, q Query) (int64, error) {
	return o.StoreSearchOp(source, center, q).Run(ctx)
}

// StoreSearchOp is the Op of StoreSearch.
func (o *Ops[T]) StoreSearchOp(source *Ops[T], center Point, q Query) client.Op[int64] {
	return handle.Op(at(center, q).into(&o.Handle, &source.Handle), reply.Int)
}

// StoreSearchAround is like StoreSearch, around a member of source.
func (o *Ops[T]) StoreSearchAround(ctx context.Context, source *Ops[T], member T, q Query) (int64, error) {
	return o.StoreSearchAroundOp(source, member, q).Run(ctx)
}

// StoreSearchAroundOp is the Op of StoreSearchAround.
func (o *Ops[T]) StoreSearchAroundOp(source *Ops[T], member T, q Query) client.Op[int64] {
	return handle.Op(source.around(member, q).into(&o.Handle, &source.Handle), reply.Int)
}
