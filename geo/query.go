package geo

import (
	"context"
	_ "embed"
	"math"

	"github.com/redis/go-redis/v9"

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

func (q Query) box() bool { return q.Width != 0 || q.Height != 0 }

func (q Query) check() error {
	usable := func(d Distance) bool { return d >= 0 && !math.IsInf(float64(d), 1) }
	switch {
	case !usable(q.Radius) || !usable(q.Width) || !usable(q.Height):
		return engine.Invalid("a radius, width or height must be finite and not negative")
	case q.box() && (q.Radius != 0 || q.Width == 0 || q.Height == 0), !q.box() && q.Radius == 0:
		return engine.Invalid("a Query takes a Radius above 0, or both a Width and a Height; for the closest members at any distance, use Nearest")
	case q.Limit < 0 || q.Any && q.Limit == 0:
		return engine.Invalid("Limit is %d, and must not be negative, nor 0 with Any", q.Limit)
	}
	return nil
}

// search is the arguments of a GEOSEARCH after its key, or why they are bad.
type search struct {
	args []any
	err  error
	// It goes through wide.lua if its center may lie beyond what is safe.
	scripted bool
	safe     safeLats
}

// GEOSEARCH misses members where a search is at least wide, and reaches past polarLat. From
// Redis 7.0, one that reaches less than laterReach degrees does so only past laterPolarLat.
const (
	wide                      = 300 * Kilometer
	polarLat                  = 65
	laterReach, laterPolarLat = 13, 80
)

// safeLats are the highest latitudes of a center around which GEOSEARCH gets a query right.
type safeLats struct{ always, fromRedis7 float64 }

func (q Query) safeLats() safeLats {
	reach := max(q.Radius, q.Width/2, q.Height/2)
	degrees := 180 * float64(reach/halfGlobe)
	switch {
	case reach < wide:
		return safeLats{maxLat, maxLat}
	case degrees < laterReach:
		return safeLats{polarLat - degrees, laterPolarLat - degrees}
	}
	return safeLats{polarLat - degrees, polarLat - degrees}
}

// at describes a search around a point.
func at(center Point, q Query) search {
	p := center.stored()
	return q.from(append(make([]any, 0, 14), "fromlonlat", p.Lon, p.Lat), math.Abs(p.Lat), center.check())
}

// around describes a search around a member, which may be anywhere.
func (o *Ops[T]) around(member T, q Query) search {
	data, err := o.coder.Encode(member)
	return q.from(append(make([]any, 0, 14), "frommember", data), maxLat, err)
}

func (q Query) from(args []any, lat float64, err error) search {
	if err == nil {
		err = q.check()
	}
	if q.box() {
		args = append(args, "bybox", q.Width.Meters(), q.Height.Meters(), "m")
	} else {
		args = append(args, "byradius", q.Radius.Meters(), "m")
	}
	if q.FarthestFirst {
		args = append(args, "desc")
	} else {
		args = append(args, "asc")
	}
	if q.Limit > 0 {
		args = append(args, "count", q.Limit)
	}
	if q.Any {
		args = append(args, "any")
	}
	safe := q.safeLats()
	return search{args, err, lat > safe.always, safe}
}

func (s search) scriptArgs() []any { return append([]any{s.safe.always, s.safe.fromRedis7}, s.args...) }

var (
	//go:embed cells.lua
	cellsLua string
	//go:embed wide.lua
	wideLua string

	wideScript = engine.NewExpiringScript(cellsLua, wideLua)
)

const searchName = "geo.Search"

// in drafts s on an index, for the distance and point of each hit.
func (s search) in(index *client.Handle) (d handle.Draft) {
	if s.scripted {
		d = handle.Script(index, searchName, engine.Read, wideScript, s.scriptArgs()...)
	} else {
		d = handle.Read(index, searchName, "geosearch", append(s.args, "withdist", "withcoord")...)
	}
	return d.As(readHits).Check(s.err)
}

var (
	hitShape = &redis.GeoSearchLocationQuery{Member: "m", Radius: 1, WithDist: true, WithCoord: true}
	hitWords = len(redis.NewGeoSearchLocationCmd(context.Background(), hitShape).Args())
)

// readHits uses go-redis's reader of hits, which allocates once for each where a generic
// reply does ten times. That insists on adding words of its own, which are overwritten.
func readHits(ctx context.Context, args []any) redis.Cmder {
	cmd := redis.NewGeoSearchLocationCmd(ctx, hitShape, make([]any, len(args)-hitWords, len(args))...)
	copy(cmd.Args(), args)
	return cmd
}

// locations returns the hits that readHits has read.
func locations(r any) ([]redis.GeoLocation, error) {
	cmd, ok := r.(*redis.GeoSearchLocationCmd)
	if !ok {
		return nil, reply.Unexpected(r)
	}
	return cmd.Val(), nil
}

// into drafts s on an index, with the hits stored at dest.
func (s search) into(dest, index *client.Handle) handle.Draft {
	const name = "geo.StoreSearch"
	if s.scripted {
		return handle.Script(dest, name, engine.Once, wideScript, s.scriptArgs()...).WithKeyOf(dest, index).Check(s.err)
	}
	return handle.Multi(dest, name, engine.Once, "geosearchstore", append([]any{dest, index}, s.args...)...).Check(s.err)
}
