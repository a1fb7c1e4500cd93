package geo

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// Bounds is the part of a map between two longitudes and two latitudes, in degrees.
// It runs eastward from West to East, so it crosses the date line where West is the
// greater. Longitudes may also run on past ±180, as those of a panned map do, and a
// view of 360 degrees or more has them all. Latitudes may reach the poles.
type Bounds struct {
	West, South, East, North float64
}

func (b Bounds) check() error {
	switch span := b.East - b.West; {
	case math.IsNaN(span) || math.IsInf(span, 0):
		return engine.Invalid("West and East must be finite")
	case !(math.Abs(b.South) <= 90 && math.Abs(b.North) <= 90):
		return engine.Invalid("South and North must be within ±90")
	case b.South > b.North:
		return engine.Invalid("South must not be above North")
	}
	return nil
}

// width returns the degrees of longitude in b, from 0 to 360.
func (b Bounds) width() float64 {
	span := b.East - b.West
	if span < 0 {
		// From 180 to -180 is once around, as it is from -180 to 180.
		return 360 + math.Mod(span, 360)
	}
	return min(span, 360)
}

func (b Bounds) contains(p Point) bool {
	east := math.Mod(p.Lon-b.West, 360)
	if east < 0 {
		east += 360
	}
	return east <= b.width() && b.South <= p.Lat && p.Lat <= b.North
}

// search returns a search that finds all members in b, and some near it.
func (b Bounds) search() search {
	south, north := clampLat(b.South), clampLat(b.North)
	center := Point{math.Remainder(b.West+b.width()/2, 360), (south + north) / 2}
	radius := max(center.DistanceTo(Point{b.West, south}), center.DistanceTo(Point{b.West, north})) + Meter
	// Past 180 degrees, the farthest point need not be a corner.
	if radius < wide && b.width() <= 180 {
		return at(center, Query{Radius: radius})
	}
	const margin = 1e-6 // against rounding in the script
	args := []any{"fromlonlat", center.Lon, center.Lat, "bydegrees", b.width() + margin, north - south + margin, "", "asc"}
	return search{args: args, scripted: true, safe: safeLats{-1, -1}}
}

func clampLat(lat float64) float64 { return min(max(lat, -maxLat), maxLat) }

// InBounds returns the members in a map's view, in no order. The view may have any
// width, and may cross the date line.
func (o *Ops[T]) InBounds(ctx context.Context, view Bounds) ([]Place[T], error) {
	return o.InBoundsOp(view).Run(ctx)
}

// InBoundsOp is the Op of InBounds.
func (o *Ops[T]) InBoundsOp(view Bounds) client.Op[[]Place[T]] {
	if err := view.check(); err != nil {
		return handle.Failed[[]Place[T]](&o.Handle, "geo.InBounds", err)
	}
	return o.placesOp(view, view.contains)
}

// placesOp finds the members in and near b, and keeps those whose point is wanted.
func (o *Ops[T]) placesOp(b Bounds, wanted func(Point) bool) client.Op[[]Place[T]] {
	return handle.Op(b.search().in(&o.Handle), func(r any) ([]Place[T], error) {
		found, err := locations(r)
		if err != nil {
			return nil, err
		}
		places := make([]Place[T], 0, len(found))
		for _, f := range found {
			p := Point{f.Longitude, f.Latitude}
			if !wanted(p) {
				continue
			}
			member, err := o.coder.Decode("", f.Name)
			if err != nil {
				return nil, err
			}
			places = append(places, Place[T]{member, p})
		}
		return places, nil
	})
}
