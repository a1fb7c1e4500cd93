package main

import (
	"math"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
)

type hits = []geo.Hit[string]

var (
	center, elsewhere = geo.Point{Lon: 104, Lat: 30}, geo.Point{Lon: 104, Lat: 31}
	circle            = geo.Query{Radius: 10 * geo.Kilometer}
	box               = geo.Query{Width: 20 * geo.Kilometer, Height: 20 * geo.Kilometer, Limit: 5}
	triangle          = []geo.Point{{Lon: 103.995, Lat: 29.95}, {Lon: 104.115, Lat: 29.95}, {Lon: 103.995, Lat: 30.1}}
	view              = geo.Bounds{West: 103.995, South: 29.95, East: 104.115, North: 30.1} // just holds triangle

	// geoData is a row of members about 1 km apart, from center to the east.
	geoData = &fixture{commands: func(k *kit) [][]any {
		return [][]any{filling("geoadd", "{k}Geo", rows, func(i int) []any { return []any{center.Lon + float64(i)/100, center.Lat, k.text[i]} })}
	}}

	asPoint = reader[geo.Point]{
		func(cmd redis.Cmder) geo.Point {
			p := must(cmd.(*redis.GeoPosCmd).Result())[0]
			return geo.Point{Lon: p.Longitude, Lat: p.Latitude}
		},
		func(reply rueidis.RedisResult) geo.Point {
			pair := must(must(reply.ToArray())[0].ToArray())
			return geo.Point{Lon: must(pair[0].AsFloat64()), Lat: must(pair[1].AsFloat64())}
		},
	}
	asHits = reader[hits]{
		func(cmd redis.Cmder) hits { return each(must(cmd.(*redis.GeoSearchLocationCmd).Result()), goRedisHit) },
		func(reply rueidis.RedisResult) hits { return each(must(reply.AsGeosearch()), rueidisHit) },
	}
	asInside = reader[[]geo.Place[string]]{
		func(cmd redis.Cmder) []geo.Place[string] {
			return inTriangle(must(cmd.(*redis.GeoSearchLocationCmd).Result()), goRedisHit)
		},
		func(reply rueidis.RedisResult) []geo.Place[string] {
			return inTriangle(must(reply.AsGeosearch()), rueidisHit)
		},
	}
)

func goRedisHit(l redis.GeoLocation) geo.Hit[string] {
	return geo.Hit[string]{Member: l.Name, Point: geo.Point{Lon: l.Longitude, Lat: l.Latitude}, Distance: geo.Distance(l.Dist)}
}

func rueidisHit(l rueidis.GeoLocation) geo.Hit[string] {
	return geo.Hit[string]{Member: l.Name, Point: geo.Point{Lon: l.Longitude, Lat: l.Latitude}, Distance: geo.Distance(l.Dist)}
}

// circleAround searches around member, or around center if that is empty.
func circleAround(member string) redis.GeoSearchQuery {
	return redis.GeoSearchQuery{Member: member, Longitude: center.Lon, Latitude: center.Lat, Radius: 10_000, RadiusUnit: "m"}
}

func searchSorted(r sender, q redis.GeoSearchQuery) redis.Cmder {
	q.Sort = "asc"
	return r.GeoSearchLocation(ctx, "{k}Geo", &redis.GeoSearchLocationQuery{GeoSearchQuery: q, WithCoord: true, WithDist: true})
}

func storeSearch(r sender, q redis.GeoSearchQuery) redis.Cmder {
	return r.GeoSearchStore(ctx, "{k}Geo", "{k}Dest", &redis.GeoSearchStoreQuery{GeoSearchQuery: q})
}

// searchBounds asks for the members in view, and a few more, in no order.
func searchBounds(_ *kit, r sender, _ int) redis.Cmder {
	const metersPerDegree = 111_300 // rounded up
	return r.GeoSearchLocation(ctx, "{k}Geo", &redis.GeoSearchLocationQuery{WithCoord: true, GeoSearchQuery: redis.GeoSearchQuery{
		Longitude: (view.West + view.East) / 2, Latitude: (view.South + view.North) / 2, BoxUnit: "m",
		BoxWidth: (view.East - view.West) * metersPerDegree * math.Cos(view.South*math.Pi/180), BoxHeight: (view.North - view.South) * metersPerDegree,
	}})
}

func inView(found hits) []geo.Place[string] {
	kept := make([]geo.Place[string], 0, len(found))
	for _, hit := range found {
		if p := hit.Point; view.West <= p.Lon && p.Lon <= view.East && view.South <= p.Lat && p.Lat <= view.North {
			kept = append(kept, geo.Place[string]{Member: hit.Member, Point: p})
		}
	}
	return kept
}

// inTriangle keeps the locations from which a line going east crosses an odd number of edges.
func inTriangle[L any](locations []L, convert func(L) geo.Hit[string]) []geo.Place[string] {
	kept := make([]geo.Place[string], 0, len(locations))
	for _, location := range locations {
		hit := convert(location)
		p, a, inside := hit.Point, triangle[len(triangle)-1], false
		for _, b := range triangle {
			if (a.Lat > p.Lat) != (b.Lat > p.Lat) && p.Lon < a.Lon+(p.Lat-a.Lat)/(b.Lat-a.Lat)*(b.Lon-a.Lon) {
				inside = !inside
			}
			a = b
		}
		if inside {
			kept = append(kept, geo.Place[string]{Member: hit.Member, Point: p})
		}
	}
	return kept
}

var geoOperations = []operation{
	op("geo.Ops.Add", geoData,
		func(k *kit, i int) client.Op[none] { return k.geo.AddOp(k.text[i], center) },
		func(k *kit, r sender, i int) redis.Cmder {
			return r.GeoAdd(ctx, "{k}Geo", &redis.GeoLocation{Name: k.text[i], Longitude: center.Lon, Latitude: center.Lat})
		},
		asNone),
	op("geo.Ops.AddMany", geoData,
		func(k *kit, _ int) client.Op[none] { return k.geo.AddManyOp(k.places) },
		func(k *kit, r sender, _ int) redis.Cmder {
			args := append(make([]any, 0, 2+3*len(k.places)), "geoadd", "{k}Geo")
			for _, p := range k.places {
				args = append(args, p.Point.Lon, p.Point.Lat, p.Member)
			}
			return intCommand(r, args...)
		},
		asNone),
	op("geo.Ops.AddIfAbsent", geoData,
		func(k *kit, i int) client.Op[bool] { return k.geo.AddIfAbsentOp(k.text[2*i], elsewhere) },
		func(k *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "geoadd", "{k}Geo", "nx", elsewhere.Lon, elsewhere.Lat, k.text[2*i])
		},
		asPositive),
	// CH would not count a member that is at the point already, but none is.
	op("geo.Ops.AddIfPresent", geoData,
		func(k *kit, i int) client.Op[bool] { return k.geo.AddIfPresentOp(k.text[2*i], elsewhere) },
		func(k *kit, r sender, i int) redis.Cmder {
			return intCommand(r, "geoadd", "{k}Geo", "xx", "ch", elsewhere.Lon, elsewhere.Lat, k.text[2*i])
		},
		asPositive),
	op("geo.Ops.Remove", geoData,
		func(k *kit, i int) client.Op[int64] { return k.geo.RemoveOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.ZRem(ctx, "{k}Geo", k.text[i]) },
		asInt),
	op("geo.Ops.Len", geoData,
		func(k *kit, _ int) client.Op[int64] { return k.geo.LenOp() },
		func(_ *kit, r sender, _ int) redis.Cmder { return r.ZCard(ctx, "{k}Geo") },
		asInt, oneSize),
	op("geo.Ops.Position", geoData,
		func(k *kit, i int) client.Op[geo.Point] { return k.geo.PositionOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.GeoPos(ctx, "{k}Geo", k.text[i]) },
		asPoint),
	op("geo.Ops.Geohash", geoData,
		func(k *kit, i int) client.Op[string] { return k.geo.GeohashOp(k.text[i]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.GeoHash(ctx, "{k}Geo", k.text[i]) },
		then(asStrings, func(hashes []string) string { return hashes[0] })),
	op("geo.Ops.Distance", geoData,
		func(k *kit, i int) client.Op[geo.Distance] { return k.geo.DistanceOp(k.text[i], k.text[1]) },
		func(k *kit, r sender, i int) redis.Cmder { return r.GeoDist(ctx, "{k}Geo", k.text[i], k.text[1], "m") },
		then(asFloat, func(meters float64) geo.Distance { return geo.Distance(meters) })),
	op("geo.Ops.Within", geoData,
		func(k *kit, _ int) client.Op[hits] { return k.geo.WithinOp(center, circle.Radius) },
		func(_ *kit, r sender, _ int) redis.Cmder { return searchSorted(r, circleAround("")) },
		asHits),
	op("geo.Ops.Search", geoData,
		func(k *kit, _ int) client.Op[hits] { return k.geo.SearchOp(center, box) },
		func(_ *kit, r sender, _ int) redis.Cmder {
			return searchSorted(r, redis.GeoSearchQuery{
				Longitude: center.Lon, Latitude: center.Lat, BoxWidth: 20_000, BoxHeight: 20_000, BoxUnit: "m", Count: 5,
			})
		},
		asHits),
	op("geo.Ops.SearchAround", geoData,
		func(k *kit, _ int) client.Op[hits] { return k.geo.SearchAroundOp(k.text[0], circle) },
		func(k *kit, r sender, _ int) redis.Cmder { return searchSorted(r, circleAround(k.text[0])) },
		asHits),
	op("geo.Ops.StoreSearch", geoData,
		func(k *kit, _ int) client.Op[int64] { return k.destGeo.StoreSearchOp(k.geo, center, circle) },
		func(_ *kit, r sender, _ int) redis.Cmder { return storeSearch(r, circleAround("")) },
		asInt, oneSize),
	op("geo.Ops.StoreSearchAround", geoData,
		func(k *kit, _ int) client.Op[int64] { return k.destGeo.StoreSearchAroundOp(k.geo, k.text[0], circle) },
		func(k *kit, r sender, _ int) redis.Cmder { return storeSearch(r, circleAround(k.text[0])) },
		asInt),
	op("geo.Ops.Inside", geoData,
		func(k *kit, _ int) client.Op[[]geo.Place[string]] { return k.geo.InsideOp(triangle) },
		searchBounds, asInside, unordered),
	op("geo.Ops.InBounds", geoData,
		func(k *kit, _ int) client.Op[[]geo.Place[string]] { return k.geo.InBoundsOp(view) },
		searchBounds, then(asHits, inView), unordered),
}
