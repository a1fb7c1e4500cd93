package geo

import (
	"context"
	_ "embed"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

//go:embed nearest.lua
var nearestLua string

var nearestScript = engine.NewScript(nearestLua)

// firstCircle is small enough for a crowded city. One that is too small costs microseconds.
const firstCircle = 250 * Meter

// Nearest returns the n members nearest to center, or all if there are fewer. The
// server searches ever wider circles, so that it does not sort the whole index. That
// takes one round trip, or two if the members are hundreds of kilometers away.
func (o *Ops[T]) Nearest(ctx context.Context, center Point, n int64) ([]Hit[T], error) {
	return handle.Call(ctx, &o.Handle, "geo.Nearest", func(ctx context.Context) ([]Hit[T], error) {
		if err := handle.CheckCount(n); err != nil {
			return nil, err
		}
		p := center.stored()
		d := handle.Script(&o.Handle, searchName, engine.Read, nearestScript, p.Lon, p.Lat, n, firstCircle.Meters(), wide.Meters())
		hits, err := handle.Send(ctx, handle.Op(d.As(readHits).Check(center.check()), o.hits))
		if err != nil || int64(len(hits)) == n {
			return hits, err
		}
		// A search this wide goes by cells, nearest first, and stops at its limit.
		return handle.Send(ctx, o.SearchOp(center, Query{Radius: halfGlobe + Meter, Limit: n}))
	})
}
