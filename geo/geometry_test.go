package geo

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
)

func TestScoresAreThoseOfGeoadd(t *testing.T) {
	for p, want := range map[Point]int64{
		{13.361389, 38.115556}: 3479099956230698,
		{15.087269, 37.502669}: 3479447370796909,
		{0, 0}:                 3 << 50,
		{-180, -maxLat}:        0,
		{180, maxLat}:          1<<52 - 1,
	} {
		assert.Equal(t, want, p.score(), "%v", p)
	}
}

func TestDistanceBetweenPoints(t *testing.T) {
	for _, c := range []struct {
		a, b Point
		want Distance
	}{
		{Point{5, 5}, Point{5, 5}, 0},
		{Point{0, 0}, Point{180, 0}, halfGlobe},
		{Point{179.5, 0}, Point{-179.5, 0}, halfGlobe / 180},
		{Point{0, 80}, Point{180, 80}, halfGlobe / 9},
	} {
		assert.InDelta(t, c.want.Meters(), c.a.DistanceTo(c.b).Meters(), 0.001, "%+v", c)
	}
}

func TestOnlyWideSearchesTowardsAPoleAreScripted(t *testing.T) {
	for _, c := range []struct {
		lat      float64
		q        Query
		scripted bool
	}{
		{85, Query{Radius: 299 * Kilometer}, false},
		{85, Query{Radius: 300 * Kilometer}, true},
		{50, Query{Radius: 1500 * Kilometer}, false},
		{52.5, Query{Radius: 1500 * Kilometer}, true},
		{-52.5, Query{Radius: 1500 * Kilometer}, true},
		{70, Query{Width: 599 * Kilometer, Height: Kilometer}, false},
		{70, Query{Width: Kilometer, Height: 600 * Kilometer}, true},
		{0, Query{Radius: halfGlobe}, true},
	} {
		assert.Equal(t, c.scripted, at(Point{Lat: c.lat}, c.q).scripted, "%+v", c)
	}
}

func TestBoundsRunEastward(t *testing.T) {
	for _, c := range []struct {
		west, east, width float64
		in, out           []float64
	}{
		{-10, 10, 20, []float64{-10, 0, 10}, []float64{-11, 11, 180}},
		{170, -170, 20, []float64{175, 180, -180, -175}, []float64{0, 169, -169}},
		{170, 190, 20, []float64{175, -175}, []float64{0, -169}},
		{-550, -530, 20, []float64{175, -175}, []float64{0, 169}},
		{-90, 100, 190, []float64{-89, 0, 99}, []float64{101, 180, -91}},
		{100, -90, 170, []float64{101, 180, -91}, []float64{-89, 0, 99}},
		{-180, 180, 360, []float64{-180, 0, 180}, nil},
		{180, -180, 360, []float64{-179, 0, 179}, nil},
		{-400, 400, 360, []float64{-180, -40, 0, 40}, nil},
		{5, 5, 0, []float64{5}, []float64{4, 6}},
	} {
		b := Bounds{c.west, -10, c.east, 10}
		require.NoError(t, b.check())
		assert.Equal(t, c.width, b.width(), "%+v", b)
		for _, lon := range c.in {
			assert.True(t, b.contains(Point{lon, 0}), "%v in %+v", lon, b)
			assert.False(t, b.contains(Point{lon, 11}) || b.contains(Point{lon, -11}), "%v in %+v", lon, b)
		}
		for _, lon := range c.out {
			assert.False(t, b.contains(Point{lon, 0}), "%v in %+v", lon, b)
		}
	}
}

func TestBadBoundsAreRefused(t *testing.T) {
	for _, b := range []Bounds{{West: math.NaN()}, {East: math.Inf(1)}, {South: -91}, {North: math.NaN()}, {South: 2, North: 1}} {
		assert.ErrorIs(t, b.check(), client.ErrInvalid, "%+v", b)
	}
}

func rectangle(west, east float64) []Point {
	return []Point{{west, 0}, {east, 0}, {east, 10}, {west, 10}}
}

func TestWhichWayAPolygonGoes(t *testing.T) {
	for name, c := range map[string]struct {
		corners    []Point
		west, east float64
		refusal    string
	}{
		"plain":                    {corners: rectangle(-89, 90), west: -89, east: 90},
		"over the date line":       {corners: rectangle(170, -170), west: 170, east: 190},
		"the whole map":            {corners: rectangle(-180, 180), west: -180, east: 180},
		"corners on the date line": {corners: []Point{{170, 0}, {180, 0}, {-180, 0}, {-170, 0}, {-170, 9}, {170, 9}}, west: 170, east: 190},
		"a band with a coast":      {corners: []Point{{-180, -80}, {180, -80}, {180, -60}, {60, -65}, {-60, -55}, {-180, -60}}, west: -180, east: 180},
		"an edge of 180":           {corners: rectangle(0, 180), refusal: "InBounds"},
		"an edge of 190":           {corners: rectangle(-90, 100), refusal: "InBounds"},
		"an edge of 270":           {corners: rectangle(-135, 135), refusal: "InBounds"},
		"a wide closing edge":      {corners: []Point{{-100, 0}, {0, 10}, {100, 0}}, refusal: "InBounds"},
		"around a pole":            {corners: []Point{{-170, 80}, {-60, 80}, {60, 80}, {170, 80}}, refusal: "pole"},
		"a line":                   {corners: []Point{{0, 0}, {1, 1}}, refusal: "at least 3"},
	} {
		ring, err := unwrap(c.corners)
		if c.refusal != "" {
			assert.ErrorIs(t, err, client.ErrInvalid, name)
			assert.ErrorContains(t, err, c.refusal, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, []float64{c.west, c.east}, []float64{ring.bounds().West, ring.bounds().East}, name)
	}
}

func TestAPolygonContainsItsInside(t *testing.T) {
	notched := polygon{{0, 0}, {10, 0}, {10, 10}, {5, 2}, {0, 10}}
	for p, want := range map[Point]bool{{1, 1}: true, {9, 7}: true, {1, 2}: true, {5, 5}: false, {11, 1}: false, {-1, 2}: false} {
		assert.Equal(t, want, notched.contains(p), "%v", p)
	}
}
