package geo

import (
	"context"
	_ "embed"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// AddIfAbsent adds member at p unless it exists, and reports whether it did so (GEOADD NX).
func (o *Ops[T]) AddIfAbsent(ctx context.Context, member T, p Point) (bool, error) {
	return o.AddIfAbsentOp(member, p).Run(ctx)
}

// AddIfAbsentOp is the Op of AddIfAbsent.
func (o *Ops[T]) AddIfAbsentOp(member T, p Point) client.Op[bool] {
	return handle.Op(o.addIf("geo.AddIfAbsent", false, []Place[T]{{member, p}}), reply.Bool)
}

// AddIfPresent moves member to p if it exists, and reports whether it does (GEOADD XX).
func (o *Ops[T]) AddIfPresent(ctx context.Context, member T, p Point) (bool, error) {
	return o.AddIfPresentOp(member, p).Run(ctx)
}

// AddIfPresentOp is the Op of AddIfPresent.
func (o *Ops[T]) AddIfPresentOp(member T, p Point) client.Op[bool] {
	return handle.Op(o.addIf("geo.AddIfPresent", true, []Place[T]{{member, p}}), reply.Bool)
}

// AddManyIfAbsent is AddIfAbsent for any number of places, and returns how many it added.
func (o *Ops[T]) AddManyIfAbsent(ctx context.Context, places []Place[T]) (int64, error) {
	return o.addManyIf(ctx, "geo.AddManyIfAbsent", false, places)
}

// AddManyIfPresent is AddIfPresent for any number of places, and returns how many existed.
func (o *Ops[T]) AddManyIfPresent(ctx context.Context, places []Place[T]) (int64, error) {
	return o.addManyIf(ctx, "geo.AddManyIfPresent", true, places)
}

func (o *Ops[T]) addManyIf(ctx context.Context, name string, present bool, places []Place[T]) (int64, error) {
	if err := checkPlaces(places); err != nil {
		return handle.Failed[int64](&o.Handle, name, err).Run(ctx)
	}
	op := func(chunk []Place[T]) client.Op[int64] { return handle.Op(o.addIf(name, present, chunk), reply.Int) }
	return handle.RunChunks(ctx, &o.Handle, name, places, op, handle.Sum)
}

//go:embed add_if.lua
var addIfLua string

var addIfScript = engine.NewExpiringScript(addIfLua)

func (o *Ops[T]) addIf(name string, present bool, places []Place[T]) handle.Draft {
	var err error
	args := handle.NewArgs(1 + 3*len(places))
	args.Add(present)
	for i := 0; err == nil && i < len(places); i++ {
		err = o.addPlace(args, places[i])
	}
	return handle.Script(&o.Handle, name, engine.SameData, addIfScript, args.List()...).Check(err)
}
