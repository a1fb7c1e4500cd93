package integration

import (
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
)

var sichuan = map[string]geo.Point{
	"chengdu": {Lon: 104.066143, Lat: 30.573095}, "mianyang": {Lon: 104.741722, Lat: 31.46402}, "yaan": {Lon: 103.001033, Lat: 29.987722},
	"leshan": {Lon: 103.761263, Lat: 29.582024}, "chongqing": {Lon: 106.550464, Lat: 29.563761},
}

func members[T any](hits []geo.Hit[T], err error) (found []T, _ error) {
	for _, hit := range hits {
		found = append(found, hit.Member)
	}
	return found, err
}

func TestGeo(t *testing.T) {
	conform(t, func(e *env) {
		g, center := geo.New[string](e.c, "{g}g"), sichuan["chengdu"]
		e.fails(client.ErrNotFound)(g.SearchAround(ctx, "chengdu", geo.Query{Radius: 1}))
		e.ok(g.AddSeq(ctx, maps.All(sichuan)))
		tolerance := 1.0
		if e.Has(harness.RedisSketches) {
			tolerance = 0.051
		}
		hits := must(g.Within(ctx, center, 2000*geo.Kilometer))
		e.is([]string{"chengdu", "leshan", "mianyang", "yaan", "chongqing"})(members(hits, nil))
		for i, meters := range []float64{0.2, 114071.8, 118179.8, 121265.3, 264167.5} {
			assert.InDelta(e, meters, hits[i].Distance.Meters(), tolerance)
			assert.Less(e, hits[i].Point.DistanceTo(sichuan[hits[i].Member]), geo.Meter)
		}
		assert.Len(e, must(g.Within(ctx, center, 50*geo.Kilometer)), 1)
		e.is([]string{"yaan", "mianyang"})(members(g.SearchAround(ctx, "chengdu", geo.Query{Radius: 200 * geo.Kilometer, FarthestFirst: true, Limit: 2})))
		e.is([]string{"chengdu", "leshan"})(members(g.Search(ctx, center, geo.Query{Width: 80 * geo.Kilometer, Height: 300 * geo.Kilometer})))
		e.fails(client.ErrNotFound)(g.SearchAround(ctx, "atlantis", geo.Query{Radius: 1}))
		e.fails(client.ErrInvalid)(g.Search(ctx, center, geo.Query{Radius: 1, Width: 1}))
		e.fails(client.ErrInvalid)(g.Within(ctx, center, geo.Distance(math.NaN())))
		if e.Has(harness.GeoAny) {
			assert.Len(e, must(g.Search(ctx, center, geo.Query{Radius: 200 * geo.Kilometer, Limit: 2, Any: true})), 2)
		}
		if e.Has(harness.GeoExtras) {
			assert.Equal(e, "wm6jbjd", must(g.Geohash(ctx, "chengdu"))[:7])
			e.fails(client.ErrNotFound)(g.Geohash(ctx, "atlantis"))
			out := geo.New[string](e.c, "{g}out")
			e.is(1)(out.StoreSearchAround(ctx, g, "yaan", geo.Query{Radius: geo.Mile}))
			e.is(4)(out.WithTTL(time.Hour).StoreSearch(ctx, g, center, geo.Query{Radius: 200 * geo.Kilometer}))
			e.near(60*minute, minute)(out.TTL(ctx))
		} else {
			e.fails(client.ErrUnsupported)(g.Geohash(ctx, "chengdu"))
		}

		e.ok(e.rdb.GeoAdd(ctx, g.Key(), &redis.GeoLocation{Name: "beijing", Longitude: 116.405285, Latitude: 39.904989}).Err())
		e.ok(g.Add(ctx, "shanghai", geo.Point{Lon: 121.473701, Lat: 31.230416}))
		e.near(1067769.9, tolerance)(g.Distance(ctx, "beijing", "shanghai"))
		e.near(1067.7699, 0.001)(e.rdb.GeoDist(ctx, g.Key(), "beijing", "shanghai", "km").Result())
		e.fails(client.ErrNotFound)(g.Distance(ctx, "beijing", "atlantis"))

		nowhere, moved := geo.Place[string]{Member: "null island"}, geo.Place[string]{Member: "yaan"}
		e.fails(client.ErrNotFound)(g.Position(ctx, nowhere.Member))
		e.is(1)(g.AddManyIfPresent(ctx, []geo.Place[string]{nowhere, moved}))
		e.is(false)(g.AddIfPresent(ctx, nowhere.Member, center))
		e.is(false)(g.AddIfAbsent(ctx, "yaan", center))
		e.is(1)(g.AddManyIfAbsent(ctx, []geo.Place[string]{nowhere, {Member: "leshan"}}))
		assert.Less(e, must(g.Position(ctx, nowhere.Member)).DistanceTo(geo.Point{}), geo.Meter)
		e.has("null island", "yaan")(members(g.Within(ctx, geo.Point{}, 10)))
		e.is(2)(g.Remove(ctx, "null island", "yaan", "atlantis"))
		e.is(6)(g.Len(ctx))
	})
}

func TestGeoRefusesBadPoints(t *testing.T) {
	conform(t, func(e *env) {
		g := geo.New[int](e.c, "g")
		for _, lat := range []float64{88, -122, math.NaN()} {
			err := g.AddMany(ctx, []geo.Place[int]{{}, {Member: 1, Point: geo.Point{Lon: 37, Lat: lat}}})
			require.ErrorIs(e, err, client.ErrInvalid)
			assert.Equal(e, !math.IsNaN(lat), strings.Contains(err.Error(), "swapped"))
		}
		e.is(false)(g.Exists(ctx))

		corner := geo.Point{Lon: 180, Lat: 85.05112878}
		e.ok(g.Add(ctx, 1, corner))
		e.has(1)(members(g.Within(ctx, corner, 100)))
	})
}

func TestWideSearchesNearAPoleMissNothing(t *testing.T) {
	conform(t, func(e *env) {
		g := geo.New[string](e.c, "g")
		e.ok(g.Add(ctx, "near", geo.Point{Lon: -16.59, Lat: 78.64}))
		e.has("near")(members(g.Within(ctx, geo.Point{Lon: 9, Lat: 80}, 1130*geo.Kilometer)))
		if e.Has(harness.GeoBoxes) {
			e.ok(g.Add(ctx, "far", geo.Point{Lon: -90.2069, Lat: 77.2141}))
			e.has("far")(members(g.Search(ctx, geo.Point{Lon: 9.6923, Lat: 39.3924}, geo.Query{Width: 4407 * geo.Kilometer, Height: 8453 * geo.Kilometer})))
		}
	})
}

func anys[T any](values []T) (all []any) {
	for _, v := range values {
		all = append(all, v)
	}
	return all
}

// haversine is the brute-force distance in meters.
func haversine(a, b geo.Point) float64 {
	unit := func(p geo.Point) [3]float64 {
		lon, lat := p.Lon*math.Pi/180, p.Lat*math.Pi/180
		return [3]float64{math.Cos(lat) * math.Cos(lon), math.Cos(lat) * math.Sin(lon), math.Sin(lat)}
	}
	u, v := unit(a), unit(b)
	return 2 * 6372797.560856 * math.Asin(min(math.Hypot(math.Hypot(u[0]-v[0], u[1]-v[1]), u[2]-v[2])/2, 1))
}

func TestGeoMatchesBruteForce(t *testing.T) {
	everywhere(t, func(e *env) {
		random := rand.New(rand.NewPCG(7, 8))
		// Half of the points crowd the date line, at scales from meters to continents.
		point := func() geo.Point {
			p := geo.Point{Lon: 360*random.Float64() - 180, Lat: 170*random.Float64() - 85}
			if scale := math.Pow(10, -4*random.Float64()); random.IntN(2) == 0 {
				p = geo.Point{Lon: math.Remainder(180+p.Lon*scale/4, 360), Lat: 60 + p.Lat*scale/4}
			}
			return p
		}
		g, places := geo.New[int](e.c, "{g}g"), make([]geo.Place[int], 400)
		for i := range places {
			places[i] = geo.Place[int]{Member: i, Point: point()}
		}
		e.ok(g.AddMany(ctx, places))

		compare := func(what any, found []int, beyond func(geo.Point) float64) {
			e.Helper()
			sameAsBruteForce(e, what, places, found, beyond)
		}
		for range 120 {
			center, size := point(), math.Pow(10, 2+5.4*random.Float64())
			found := must(members(g.Within(ctx, center, geo.Distance(size))))
			compare([]any{"circle", center, size}, found, func(p geo.Point) float64 { return haversine(center, p) - size })

			width, height := size*2*random.Float64(), size*2*random.Float64()
			if e.Has(harness.GeoBoxes) {
				found = must(members(g.Search(ctx, center, geo.Query{Width: geo.Distance(width), Height: geo.Distance(height)})))
				compare([]any{"box", center, width, height}, found, func(p geo.Point) float64 {
					level := geo.Point{Lon: center.Lon, Lat: p.Lat}
					return max(haversine(center, level)-height/2, haversine(p, level)-width/2)
				})
			}
			if hub := places[random.IntN(len(places))]; e.Has(harness.GeoExtras) && e.Has(harness.GeoBoxes) {
				q, out := geo.Query{Radius: geo.Distance(size)}, geo.New[int](e.c, "{g}out")
				found = must(members(g.SearchAround(ctx, hub.Member, q)))
				compare([]any{"around", hub, size}, found, func(p geo.Point) float64 { return haversine(hub.Point, p) - size })
				q.Limit = 30
				e.is(min(len(found), 30))(out.StoreSearchAround(ctx, g, hub.Member, q))
				e.has(anys(found[:min(len(found), 30)])...)(members(out.Within(ctx, center, 21_000*geo.Kilometer)))
			}

			// A diamond: inside, the two distances in degrees add up to less than its reach.
			reach := min(size/200_000, 85-math.Abs(center.Lat))
			corner := func(east, north float64) geo.Point {
				return geo.Point{Lon: math.Remainder(center.Lon+east*reach, 360), Lat: center.Lat + north*reach}
			}
			found = nil
			for _, place := range must(g.Inside(ctx, []geo.Point{corner(1, 0), corner(0, 1), corner(-1, 0), corner(0, -1)})) {
				found = append(found, place.Member)
			}
			compare([]any{"diamond", center, reach}, found, func(p geo.Point) float64 {
				return 111_000 * (math.Abs(math.Remainder(p.Lon-center.Lon, 360)) + math.Abs(p.Lat-center.Lat) - reach)
			})
		}
		for _, n := range []int{1, 7, 150, 500} {
			center := point()
			hits := must(g.Nearest(ctx, center, int64(n)))
			require.Len(e, hits, min(n, len(places)))
			compare([]any{"nearest", center, n}, must(members(hits, nil)), func(p geo.Point) float64 {
				return haversine(center, p) - hits[len(hits)-1].Distance.Meters()
			})
		}
	})
}

func TestAddIfPresentReportsWhetherEachMemberExists(t *testing.T) {
	conform(t, func(e *env) {
		g, here, there := geo.New[string](e.c, "g"), geo.Point{Lon: 1, Lat: 2}, geo.Point{Lon: 3, Lat: 4}
		e.ok(g.AddMany(ctx, []geo.Place[string]{{Member: "still", Point: here}, {Member: "moving", Point: here}}))
		sent := watch(e.c)
		outcomes := inOneBatch(e.c,
			g.AddIfPresentOp("moving", geo.Point{}), g.AddIfPresentOp("missing", here), g.AddIfPresentOp("still", here), g.AddIfPresentOp("moving", there))
		assert.Equal(e, []any{true, false, true, true}, outcomes)
		if e.Target.Name == "redis" {
			assert.LessOrEqual(e, sent.commands.Load(), int64(2), "one script, and again with its source if that is new")
		}
		assert.Less(e, must(g.Position(ctx, "moving")).DistanceTo(there), geo.Meter)
		e.is(2)(g.Len(ctx))

		e.is(true)(g.AddIfPresent(ctx, "moving", here))
		e.is(true)(g.WithDeadline(time.Unix(1, 0)).AddIfPresent(ctx, "still", here))
	})
}
