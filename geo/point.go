package geo

import (
	"fmt"
	"math"
	"strconv"

	"github.com/rediskit/rediskit/internal/engine"
)

const (
	maxLat      = 85.05112878    // the limit of Redis's projection
	earthRadius = 6372797.560856 // in meters, as Redis takes it
	halfGlobe   = Distance(math.Pi * earthRadius)
)

// Point is a place in degrees. Redis stores it to within about 0.6 m, with a
// longitude from -180 to 180 and a latitude from -85.05112878 to 85.05112878.
type Point struct {
	Lon, Lat float64
}

func (p Point) valid() bool { return math.Abs(p.Lon) <= 180 && math.Abs(p.Lat) <= maxLat }

func (p Point) check() error {
	if p.valid() {
		return nil
	}
	hint := ""
	if (Point{Lon: p.Lat, Lat: p.Lon}).valid() {
		hint = "; are they swapped?"
	}
	return engine.Invalid("a longitude must be within ±180, and a latitude within ±%v%s", maxLat, hint)
}

// stored moves p off the upper limits, by a centimeter. Redis accepts a point
// there, but gives it a score that no search finds.
func (p Point) stored() Point {
	const margin = 1e-7
	return Point{min(p.Lon, 180-margin), min(p.Lat, maxLat-margin)}
}

// score returns the score that GEOADD gives a member at p: 26 bits of longitude and 26 of
// latitude, interleaved.
func (p Point) score() int64 {
	const steps = 1 << 26
	p = p.stored()
	x := int64((p.Lon + 180) / 360 * steps)
	y := int64((p.Lat + maxLat) / (2 * maxLat) * steps)
	return spread(x)<<1 | spread(y)
}

// spread moves bit i of n to bit 2i, by halves.
func spread(n int64) int64 {
	n = (n | n<<16) & 0x0000ffff0000ffff
	n = (n | n<<8) & 0x00ff00ff00ff00ff
	n = (n | n<<4) & 0x0f0f0f0f0f0f0f0f
	n = (n | n<<2) & 0x3333333333333333
	return (n | n<<1) & 0x5555555555555555
}

// DistanceTo returns the distance along the globe, by the formula that Redis uses.
func (p Point) DistanceTo(q Point) Distance {
	const radians = math.Pi / 180
	north, east := math.Sin((q.Lat-p.Lat)*radians/2), math.Sin((q.Lon-p.Lon)*radians/2)
	haversine := north*north + math.Cos(p.Lat*radians)*math.Cos(q.Lat*radians)*east*east
	return Distance(2 * earthRadius * math.Asin(math.Sqrt(min(haversine, 1))))
}

// Distance is a length that carries its unit, as a time.Duration does: write
// 200*geo.Kilometer.
type Distance float64

// The units of distance.
const (
	Meter     Distance = 1
	Kilometer Distance = 1000
	Foot      Distance = 0.3048
	Mile      Distance = 1609.344
)

// Meters returns d in meters.
func (d Distance) Meters() float64 { return float64(d) }

// Kilometers returns d in kilometers.
func (d Distance) Kilometers() float64 { return float64(d / Kilometer) }

// Feet returns d in feet.
func (d Distance) Feet() float64 { return float64(d / Foot) }

// Miles returns d in statute miles.
func (d Distance) Miles() float64 { return float64(d / Mile) }

// String returns d in meters, or from 1 km in kilometers, such as "114.072 km".
func (d Distance) String() string {
	if d < Kilometer {
		return strconv.FormatFloat(d.Meters(), 'f', 1, 64) + " m"
	}
	return fmt.Sprintf("%.3f km", d.Kilometers())
}
