package geo

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// Inside returns the members inside a polygon, in no order. Its edges are straight
// on a map of longitude and latitude, as in GeoJSON. The last corner may repeat the
// first, and the polygon must not enclose a pole.
//
// An edge whose ends differ by over 270 degrees of longitude crosses the date line.
// One of 180 to 270 degrees could be meant either way round, and is ErrInvalid. One
// from -180 to 180 spans the whole map, where the polygon has no other reading. For a
// map's view, use [Ops.InBounds].
func (o *Ops[T]) Inside(ctx context.Context, corners []Point) ([]Place[T], error) {
	return o.InsideOp(corners).Run(ctx)
}

// InsideOp is the Op of Inside.
func (o *Ops[T]) InsideOp(corners []Point) client.Op[[]Place[T]] {
	ring, err := unwrap(corners)
	if err != nil {
		return handle.Failed[[]Place[T]](&o.Handle, "geo.Inside", err)
	}
	bounds := ring.bounds()
	middle := (bounds.West + bounds.East) / 2
	return o.placesOp(bounds, func(p Point) bool { return ring.contains(Point{beside(middle, p.Lon), p.Lat}) })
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
	for _, p := range corners {
		if err := p.check(); err != nil {
			return nil, err
		}
	}
	previous := corners[len(corners)-1]
	for _, p := range corners {
		if span := math.Abs(p.Lon - previous.Lon); span >= 180 && span <= 270 {
			return nil, engine.Invalid("an edge spans 180 to 270 degrees of longitude, and could go either way round: " +
				"add a corner along it, or use InBounds for a map's view")
		}
		previous = p
	}

	// An edge between 180 and -180 is first taken for a mere step over the date line.
	ring, closed := trace(corners, false)
	if bounds := ring.bounds(); !closed || bounds.West == bounds.East {
		ring, closed = trace(corners, true)
	}
	if !closed {
		return nil, engine.Invalid("the polygon encloses a pole")
	}
	return ring, nil
}

// trace follows the edges the shorter way round, and reports whether they end where they
// began. With spanning, an edge between 180 and -180 goes all the way round.
func trace(corners []Point, spanning bool) (ring polygon, closed bool) {
	ring = make(polygon, len(corners))
	turns := 0.0
	for i, p := range corners {
		ring[i] = Point{p.Lon + 360*turns, p.Lat}
		step := corners[(i+1)%len(corners)].Lon - p.Lon
		if !spanning || math.Abs(step) != 360 {
			turns -= math.Round(step / 360)
		}
	}
	return ring, turns == 0
}

func (ring polygon) bounds() Bounds {
	b := Bounds{ring[0].Lon, ring[0].Lat, ring[0].Lon, ring[0].Lat}
	for _, p := range ring {
		b = Bounds{min(b.West, p.Lon), min(b.South, p.Lat), max(b.East, p.Lon), max(b.North, p.Lat)}
	}
	return b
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
