package integration

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
)

func placed[T any](places []geo.Place[T], err error) (found []T, _ error) {
	for _, place := range places {
		found = append(found, place.Member)
	}
	return found, err
}

// scattered returns n places in b, whose members are their indexes.
func scattered(n int, b geo.Bounds) []geo.Place[int] {
	random := rand.New(rand.NewPCG(1, 2))
	places := make([]geo.Place[int], n)
	for i := range places {
		p := geo.Point{Lon: b.West + (b.East-b.West)*random.Float64(), Lat: b.South + (b.North-b.South)*random.Float64()}
		places[i] = geo.Place[int]{Member: i, Point: p}
	}
	return places
}

var wholeMap = geo.Bounds{West: -180, South: -85, East: 180, North: 85}

// sameAsBruteForce leaves out the places that are within the server's precision of the edge.
func sameAsBruteForce(e *env, what any, places []geo.Place[int], found []int, metersBeyond func(geo.Point) float64) {
	e.Helper()
	times := make([]int, len(places))
	for _, member := range found {
		times[member]++
	}
	for _, place := range places {
		meters, n := metersBeyond(place.Point), times[place.Member]
		if n > 1 || meters < -2 && n == 0 || meters > 2 && n == 1 {
			require.Failf(e, "wrong hits", "%+v found %+v %d times, at %.0f m beyond the edge", what, place, n, meters)
		}
	}
}

func TestInsideAWideRectangle(t *testing.T) {
	conform(t, func(e *env) {
		g := geo.New[int](e.c, "g")
		for _, lon := range []int{-180, -100, 0, 99, 170, 180} {
			e.ok(g.Add(ctx, lon, geo.Point{Lon: float64(lon)}))
		}
		e.ok(g.Add(ctx, 1, geo.Point{Lat: 61}))
		rectangle := func(west, east float64) []geo.Point {
			return []geo.Point{{Lon: west, Lat: -60}, {Lon: east, Lat: -60}, {Lon: east, Lat: 60}, {Lon: west, Lat: 60}}
		}
		e.has(-180, -100, 0, 99, 170, 180)(placed(g.Inside(ctx, rectangle(-180, 180))))
		e.has(170, 180, -180)(placed(g.Inside(ctx, rectangle(160, -160))))
		_, err := g.Inside(ctx, rectangle(-90, 100))
		assert.ErrorIs(e, err, client.ErrInvalid)
		assert.ErrorContains(e, err, "InBounds")
	})
}

// The server's time is for the benchmark to show. This counts what it reads.
func TestAWideSearchDoesNotReadMembersFarFromItsArea(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	g, berlin := geo.New[int](e.c, "g"), geo.Point{Lon: 13.4, Lat: 52.5}
	crowd := 50_000
	if everything {
		crowd = 500_000
	}
	e.ok(g.AddMany(ctx, scattered(crowd, geo.Bounds{West: -120, South: 30, East: -75, North: 48})))
	e.ok(g.Add(ctx, -1, geo.Point{Lon: 10.75, Lat: 59.91}))

	// The hook makes scripts count the elements of the replies that they get.
	const counting = `local real, elements = redis, 0
		local redis = setmetatable({call = function(...)
			local reply = real.call(...)
			elements = elements + 1 + (type(reply) == 'table' and #reply or 0)
			real.call('SET', 'elements', elements)
			return reply
		end}, {__index = real}) `
	e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if args := cmds[0].Args(); args[0] == "eval" {
			args[1] = counting + args[1].(string)
		}
		return send()
	}))
	for name, search := range map[string]func() ([]int, error){
		"Within": func() ([]int, error) { return members(g.Within(ctx, berlin, 1500*geo.Kilometer)) },
		"SearchAround": func() ([]int, error) {
			return members(g.SearchAround(ctx, -1, geo.Query{Radius: 3000 * geo.Kilometer}))
		},
		"Nearest": func() ([]int, error) { return members(g.Nearest(ctx, geo.Point{Lon: 90, Lat: 80}, 1)) },
		"InBounds": func() ([]int, error) {
			return placed(g.InBounds(ctx, geo.Bounds{West: -180, South: 55, East: 180, North: 90}))
		},
	} {
		e.ok(s.Do("del", "elements"))
		e.is([]int{-1})(search())
		assert.Less(t, must(s.Admin.Get(ctx, "elements").Int()), 500, name)
	}
}

const polarSearches = 500

// Centers and members crowd the poles, where GEOSEARCH by itself misses members.
func TestSeededSearchesNearThePolesMissNobody(t *testing.T) {
	on(t, []string{"redis", "redis6.2", "valkey"}, func(e *env) {
		random := rand.New(rand.NewPCG(3, 4))
		g, places := geo.New[int](e.c, "g"), scattered(600, geo.Bounds{West: -180, South: 45, East: 180, North: 85.05})
		for i := range places[:300] {
			places[i].Point.Lat *= -1
		}
		e.ok(g.AddMany(ctx, places))
		missedByRedis := 0
		for i := range polarSearches {
			center := geo.Point{Lon: 360*random.Float64() - 180, Lat: math.Copysign(85-60*random.Float64()*random.Float64(), random.Float64()-0.5)}
			radius := 100_000 * math.Pow(50, random.Float64())
			if i%2 == 0 { // the hardest circles reach just past the pole
				center.Lat = math.Copysign(75+10*random.Float64(), center.Lat)
				radius = (90 - math.Abs(center.Lat)) * 111_000 * (1 + random.Float64()/2)
			}
			found := must(members(g.Within(ctx, center, geo.Distance(radius))))
			sameAsBruteForce(e, []any{center, radius}, places, found, func(p geo.Point) float64 { return haversine(center, p) - radius })
			plain := &redis.GeoSearchQuery{Longitude: center.Lon, Latitude: center.Lat, Radius: radius, RadiusUnit: "m"}
			missedByRedis += len(found) - len(must(e.rdb.GeoSearch(ctx, g.Key(), plain).Result()))

			width, height := 2*radius*random.Float64(), 2*radius*random.Float64()
			found = must(members(g.Search(ctx, center, geo.Query{Width: geo.Distance(width), Height: geo.Distance(height)})))
			sameAsBruteForce(e, []any{center, width, height}, places, found, func(p geo.Point) float64 {
				level := geo.Point{Lon: center.Lon, Lat: p.Lat}
				return max(haversine(center, level)-height/2, haversine(p, level)-width/2)
			})
		}
		assert.Positive(e, missedByRedis, "these searches are too easy")
	})
}

func TestWideSearchesKeepTheirOrderAndLimit(t *testing.T) {
	everywhere(t, func(e *env) {
		g, places := geo.New[int](e.c, "g"), scattered(300, wholeMap)
		e.ok(g.AddMany(ctx, places))
		center := geo.Point{Lon: 170, Lat: 70}
		for _, radius := range []geo.Distance{5000 * geo.Kilometer, 21_000 * geo.Kilometer} {
			hits := must(g.Within(ctx, center, radius))
			require.Greater(e, len(hits), 40)
			for i, hit := range hits {
				require.Less(e, hit.Point.DistanceTo(places[hit.Member].Point), geo.Meter)
				require.InDelta(e, haversine(center, hit.Point), hit.Distance.Meters(), 0.01)
				require.LessOrEqual(e, hits[max(i-1, 0)].Distance, hit.Distance)
			}
			reversed := slices.Clone(hits)
			slices.Reverse(reversed)
			for _, n := range []int64{1, 40} {
				e.is(hits[:n])(g.Search(ctx, center, geo.Query{Radius: radius, Limit: n}))
				e.is(reversed[:n])(g.Search(ctx, center, geo.Query{Radius: radius, Limit: n, FarthestFirst: true}))
				some := must(g.Search(ctx, center, geo.Query{Radius: radius, Limit: n, Any: true}))
				assert.Len(e, some, int(n))
				assert.Subset(e, hits, some)
			}
		}

		crowd := geo.New[int](e.c, "crowd")
		e.ok(crowd.AddMany(ctx, scattered(40, geo.Bounds{South: 80, North: 80})))
		assert.Len(e, must(crowd.Within(ctx, center, 4000*geo.Kilometer)), 40, "all are at one point")
	})
}

func TestInBoundsMatchesBruteForce(t *testing.T) {
	conform(t, func(e *env) {
		g := geo.New[int](e.c, "g")
		e.has()(g.InBounds(ctx, wholeMap))
		e.fails(client.ErrInvalid)(g.InBounds(ctx, geo.Bounds{South: 1}))
		places := scattered(150, wholeMap)
		e.ok(g.AddMany(ctx, places))
		assert.Len(e, must(g.InBounds(ctx, geo.Bounds{West: -180, South: -90, East: 180, North: 90})), len(places))
		e.has()(g.InBounds(ctx, geo.Bounds{West: 0, South: 88, East: 10, North: 90}))

		random := rand.New(rand.NewPCG(5, 6))
		for range 25 {
			// The view is near a member, and from 40 m wide to all the way round.
			middle, width := places[random.IntN(len(places))].Point, 360*math.Pow(1e-6, math.Pow(random.Float64(), 3))
			height := width * random.Float64() / 2
			middle.Lon += width * (random.Float64() - 0.5)
			view := geo.Bounds{
				West: math.Remainder(middle.Lon-width/2, 360), South: max(middle.Lat-height/2, -90),
				East: math.Remainder(middle.Lon+width/2, 360), North: min(middle.Lat+height/2, 90),
			}
			sameAsBruteForce(e, view, places, must(placed(g.InBounds(ctx, view))), func(p geo.Point) float64 {
				return 111_000 * max(math.Abs(math.Remainder(p.Lon-middle.Lon, 360))-width/2, math.Abs(p.Lat-middle.Lat)-height/2)
			})
		}
	})
}

func TestConditionalAddsStoreWhatAddDoesAndInItsChunks(t *testing.T) {
	everywhere(t, func(e *env) {
		places := append(scattered(900, wholeMap),
			geo.Place[int]{Member: -1, Point: geo.Point{Lon: 180, Lat: 85.05112878}},
			geo.Place[int]{Member: -2, Point: geo.Point{Lon: -180, Lat: -85.05112878}})
		plain, g := geo.New[int](e.c, "plain"), geo.New[int](e.c, "g")
		e.ok(plain.AddMany(ctx, places))
		e.is(0)(g.AddManyIfPresent(ctx, places))
		e.is(0)(g.AddManyIfAbsent(ctx, nil))
		e.is(false)(g.Exists(ctx))

		e.ok(g.AddMany(ctx, scattered(500, geo.Bounds{})))
		e.is(500)(g.AddManyIfPresent(ctx, places))
		e.is(500)(g.AddManyIfPresent(ctx, places)) // also those that do not move
		sent := watch(e.c)
		e.is(402)(g.AddManyIfAbsent(ctx, places))
		e.is(0)(g.AddManyIfAbsent(ctx, scattered(400, geo.Bounds{})))
		e.is(must(e.rdb.ZRangeWithScores(ctx, plain.Key(), 0, -1).Result()))(e.rdb.ZRangeWithScores(ctx, g.Key(), 0, -1).Result())

		if e.Target.Name == "redis" {
			assert.EqualValues(e, 3+1+2, sent.commands.Load(), "the two adds, and the two ranges")
			var long []geo.Place[string]
			for _, member := range numbered(strings.Repeat("x", 128<<10), 6) {
				long = append(long, geo.Place[string]{Member: member})
			}
			sent.commands.Store(0)
			e.is(6)(geo.New[string](e.c, "long").AddManyIfAbsent(ctx, long))
			assert.EqualValues(e, 3, sent.commands.Load())
		}
	})
}
