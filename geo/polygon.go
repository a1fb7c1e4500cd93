package geo

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// Inside returns the members inside a polygon, in no order. Its edges are straight
// on a map of longitude and latitude, as in GeoJSON, and take the shorter way
// round, so it may cross the date line. It must not enclose a pole. The last
// corner may repeat the first.
func (o *Ops[T]) Inside(ctx context.Context, corners []Point) ([]Place[T], error) {
	return o.InsideOp(corners).Run(ctx)
}

// InsideOp is the Op of Inside.
func (o *Ops[T]) InsideOp(corners []Point) client.Op[[]Place[T]] {
	ring, err := unwrap(corners)
	if err != nil {
		return handle.Failed[[]Place[T]](&o.Handle, "geo.Inside", err)
	}
	middle, radius := ring.circle()
	center := Point{math.Remainder(middle.Lon, 360), middle.Lat}
	return handle.Op(at(center, Query{Radius: radius}).in(&o.Handle), func(r any) ([]Place[T], error) {
		hits, err := o.hits(r)
		inside := make([]Place[T], 0, len(hits))
		for _, hit := range hits {
			if ring.contains(Point{beside(middle.Lon, hit.Point.Lon), hit.Point.Lat}) {
				inside = append(inside, Place[T]{hit.Member, hit.Point})
			}
		}
		return handle.ZeroOnError(inside, err)
	})
}

// polygon has longitudes that run on past ±180 rather than jump.
type polygon []Point

// beside returns the form of lon that is nearest to reference.
func beside(reference, lon float64) float64 {
	return reference + math.Remainder(lon-reference, 360)
}

func unwrap(corners []Point) (polygon, error) {
	if len(corners) < 3 {
		return nil, engine.Invalid("%d corners, and a polygon needs at least 3", len(corners))
	}
	ring := make(polygon, len(corners))
	lon := corners[0].Lon
	for i, p := range corners {
		if err := p.check(); err != nil {
			return nil, err
		}
		lon = beside(lon, p.Lon)
		ring[i] = Point{lon, p.Lat}
	}
	if math.Abs(beside(lon, ring[0].Lon)-ring[0].Lon) > 180 {
		return nil, engine.Invalid("the polygon encloses a pole")
	}
	return ring, nil
}

// circle returns a circle that holds the polygon's bounding box.
func (ring polygon) circle() (center Point, radius Distance) {
	low, high := ring[0], ring[0]
	for _, p := range ring {
		low, high = Point{min(low.Lon, p.Lon), min(low.Lat, p.Lat)}, Point{max(high.Lon, p.Lon), max(high.Lat, p.Lat)}
	}
	center = Point{(low.Lon + high.Lon) / 2, (low.Lat + high.Lat) / 2}
	if high.Lon-low.Lon > 180 { // then the farthest point need not be a corner
		return center, halfGlobe + Meter
	}
	return center, max(center.DistanceTo(low), center.DistanceTo(high)) + Meter
}

// contains counts the edges that a line going east from p crosses.
func (ring polygon) contains(p Point) bool {
	inside, a := false, ring[len(ring)-1]
	for _, b := range ring {
		if (a.Lat > p.Lat) != (b.Lat > p.Lat) && p.Lon < a.Lon+(p.Lat-a.Lat)/(b.Lat-a.Lat)*(b.Lon-a.Lon) {
			inside = !inside
		}
		a = b
	}
	return inside
}
