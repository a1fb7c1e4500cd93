package main

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/geo"
)

var berlin = geo.Point{Lon: 13.4, Lat: 52.5}

// geoCases search 1500 km around Berlin, which is too near the pole to trust GEOSEARCH.
// Here that misses nobody, so it serves as the peer.
func geoCases() []Case {
	america := geo.Bounds{West: -120, South: 30, East: -75, North: 48}
	andalusia := geo.Bounds{West: -6, South: 37, East: -2, North: 39}
	quick := []Target{{Limit: float64(10 * time.Millisecond)}}
	return []Case{
		{Name: "geo/polar/crowd-far-outside", Items: 1, Rounds: 3, Targets: quick, Sides: polarSides(100, america)},
		{Name: "geo/polar/crowd-just-outside", Items: 1, Rounds: 3, Targets: quick, Sides: polarSides(100, andalusia), OnRequest: true},
		{Name: "geo/polar/many-hits", Items: 1, Targets: []Target{{Ratio: 0.9}}, Sides: polarSides(10_000)},
	}
}

// polarSides has so many members in the circle, and 500,000 in each of the crowds.
func polarSides(inside int, crowds ...geo.Bounds) func(*Site) []Side {
	return func(s *Site) []Side {
		index := geo.New[string](s.Kit, "places")
		check(index.AddMany(ctx, placesIn(geo.Bounds{West: 5, South: 45, East: 22, North: 60}, "in", inside)))
		for _, crowd := range crowds {
			check(index.AddMany(ctx, placesIn(crowd, "out", 500_000)))
		}
		query := &redis.GeoSearchLocationQuery{WithCoord: true, WithDist: true, GeoSearchQuery: redis.GeoSearchQuery{
			Longitude: berlin.Lon, Latitude: berlin.Lat, Radius: 1_500_000, RadiusUnit: "m", Sort: "asc",
		}}
		member := func(hit geo.Hit[string]) string { return hit.Member }
		return versus(1, nil,
			func(int) []string { return each(must(index.Within(ctx, berlin, 1500*geo.Kilometer)), member) },
			func(int) []string {
				return each(each(must(s.Redis.GeoSearchLocation(ctx, "places", query).Result()), goRedisHit), member)
			})
	}
}

func placesIn(b geo.Bounds, prefix string, n int) []geo.Place[string] {
	random, all := rand.New(rand.NewPCG(7, 8)), make([]geo.Place[string], n)
	for i := range all {
		p := geo.Point{Lon: b.West + (b.East-b.West)*random.Float64(), Lat: b.South + (b.North-b.South)*random.Float64()}
		all[i] = geo.Place[string]{Member: prefix + strconv.Itoa(i), Point: p}
	}
	return all
}
