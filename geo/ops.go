// Package geo has [Ops], a typed handle on a Redis geo index: members at points,
// and searches among them. Like the handles of package bound, it is immutable,
// safe for concurrent use, and shares its data with hand-written go-redis calls.
package geo

import (
	"context"
	"iter"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
)

// Ops is a geo index whose members are of type T. A point outside the range that
// Redis can store is ErrInvalid.
type Ops[T any] struct {
	client.Handle
	coder *handle.Coder[T]
}

// Place is a member and its point.
type Place[T any] struct {
	Member T
	Point  Point
}

// New binds an Ops to the key name.
func New[T any](c *client.Client, name string) *Ops[T] {
	h, coder := handle.OfIdentities[T](c, name)
	return &Ops[T]{h, coder}
}

// addChunk keeps a GEOADD short: in a large index, a member takes several microseconds.
const addChunk = 400

var (
	add    = &handle.Variadic{Name: "geo.Add", Command: "geoadd", Width: 3, Chunk: addChunk, Effect: engine.Idempotent, Merge: merge.Appending(4 * addChunk)}
	remove = &handle.Variadic{Name: "geo.Remove", Command: "zrem", Width: 1, Effect: engine.SameData}
)

// Add puts member at p, or moves it there (GEOADD).
func (o *Ops[T]) Add(ctx context.Context, member T, p Point) error {
	return o.AddOp(member, p).Exec(ctx)
}

// AddOp is the Op of Add.
func (o *Ops[T]) AddOp(member T, p Point) client.Op[struct{}] {
	return o.AddManyOp([]Place[T]{{member, p}})
}

// AddMany is like Add, for any number of places. It is atomic for each 400.
func (o *Ops[T]) AddMany(ctx context.Context, places []Place[T]) error {
	if err := checkPlaces(places); err != nil {
		return handle.Failed[struct{}](&o.Handle, add.Name, err).Exec(ctx)
	}
	_, err := handle.RunSlice(ctx, &o.Handle, add, places, o.addPlace, reply.None, nil)
	return err
}

// AddManyOp is the Op of AddMany.
func (o *Ops[T]) AddManyOp(places []Place[T]) client.Op[struct{}] {
	return handle.VariadicOp(&o.Handle, add, places, o.addPlace, reply.None)
}

// AddSeq is like AddMany, for an iterator.
func (o *Ops[T]) AddSeq(ctx context.Context, places iter.Seq2[T, Point]) error {
	seq := handle.Zip(places, func(member T, p Point) Place[T] { return Place[T]{member, p} })
	_, err := handle.RunSeq(ctx, &o.Handle, add, seq, o.addPlace, reply.None, nil)
	return err
}

func (o *Ops[T]) addPlace(args *handle.Args, place Place[T]) error {
	if err := place.Point.check(); err != nil {
		return err
	}
	p := place.Point.stored()
	args.AddFloat(p.Lon)
	args.AddFloat(p.Lat)
	return o.coder.Add(args, place.Member)
}

func checkPlaces[T any](places []Place[T]) error {
	for _, place := range places {
		if err := place.Point.check(); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes members and returns how many existed (ZREM).
func (o *Ops[T]) Remove(ctx context.Context, members ...T) (int64, error) {
	return handle.RunCounting(ctx, &o.Handle, remove, members, o.coder.Add)
}

// RemoveOp is the Op of Remove.
func (o *Ops[T]) RemoveOp(members ...T) client.Op[int64] {
	return handle.VariadicOp(&o.Handle, remove, members, o.coder.Add, reply.Int)
}

// Len returns the number of members (ZCARD).
func (o *Ops[T]) Len(ctx context.Context) (int64, error) { return o.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (o *Ops[T]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&o.Handle, "geo.Len", "zcard"), reply.Int)
}

var (
	mergePositions = merge.ArrayLookups()

	onePoint  = reply.Only(decodePoint)
	oneString = reply.Only(reply.String)
)

// Position returns the point of member (GEOPOS), or ErrNotFound.
func (o *Ops[T]) Position(ctx context.Context, member T) (Point, error) {
	return o.PositionOp(member).Run(ctx)
}

// PositionOp is the Op of Position.
func (o *Ops[T]) PositionOp(member T) client.Op[Point] {
	data, err := o.coder.Encode(member)
	return handle.Op(handle.Read(&o.Handle, "geo.Position", "geopos", data).Merging(mergePositions).Check(err), onePoint)
}

func decodePoint(r any) (p Point, err error) {
	pair, err := reply.Tuple(r, 2)
	if err == nil {
		p.Lon, err = reply.Float(pair[0])
	}
	if err == nil {
		p.Lat, err = reply.Float(pair[1])
	}
	return p, err
}

// Geohash returns the standard geohash of member's point (GEOHASH), or ErrNotFound.
func (o *Ops[T]) Geohash(ctx context.Context, member T) (string, error) {
	return o.GeohashOp(member).Run(ctx)
}

// GeohashOp is the Op of Geohash.
func (o *Ops[T]) GeohashOp(member T) client.Op[string] {
	data, err := o.coder.Encode(member)
	return handle.Op(handle.Read(&o.Handle, "geo.Geohash", "geohash", data).Check(err), oneString)
}

// Distance returns the distance between two members (GEODIST), or ErrNotFound if
// either is missing.
func (o *Ops[T]) Distance(ctx context.Context, a, b T) (Distance, error) {
	return o.DistanceOp(a, b).Run(ctx)
}

// DistanceOp is the Op of Distance.
func (o *Ops[T]) DistanceOp(a, b T) client.Op[Distance] {
	from, errA := o.coder.Encode(a)
	to, errB := o.coder.Encode(b)
	return handle.Op(handle.Read(&o.Handle, "geo.Distance", "geodist", from, to).Check(errA).Check(errB), decodeDistance)
}

func decodeDistance(r any) (Distance, error) {
	meters, err := reply.Float(r)
	return Distance(meters), err
}
