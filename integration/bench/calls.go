package main

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/scan"
)

// callCases are the calls that have no Op, and so no place in the matrix, each against
// its hand-written form on go-redis.
func callCases() []Case {
	build := callCase("Filter.Build", manyItems, buildSides)
	build.Module = true
	return []Case{
		callCase("geo.Ops.Nearest", fewCalls, nearestSides),
		callCase("geo.Ops.AddManyIfAbsent", manyItems, addManyIfSides("nx", (*geo.Ops[string]).AddManyIfAbsent)),
		callCase("geo.Ops.AddManyIfPresent", manyItems, addManyIfSides("xx", (*geo.Ops[string]).AddManyIfPresent)),
		callCase("List.WaitPop", fewCalls, waitPopSides),
		callCase("BitSet.Ones", manyItems, onesSides),
		callCase("BitSet.GetMany", manyItems, manyBitsSides),
		callCase("Set.Scan", manyItems, setScanSides),
		callCase("SortedSet.Scan", manyItems, sortedSetScanSides),
		callCase("scan.Keys", manyItems, keyScanSides),
		build,
	}
}

// A slice is either a few calls, or one call with many items.
const fewCalls, manyItems = 20, 10_000

func callCase(name string, items int, sides func(*Site) []Side) Case {
	return Case{Name: "call/" + name, Items: items, Targets: []Target{{Ratio: 0.9}}, Sides: sides}
}

// repeating returns a side whose slice is n calls in a row, and whose result is theirs.
func repeating[T any](name string, n int, call func(i int) T) Side {
	results := make([]T, n)
	return Side{Name: name, Result: func() any { return results }, Run: func(Metrics) {
		for i := range results {
			results[i] = call(i)
		}
	}}
}

// versus returns the sides of n calls through rediskit and by hand. reset may be nil.
func versus[T any](n int, reset func(), ours, byHand func(i int) T) []Side {
	sides := []Side{repeating("rediskit", n, ours), repeating("go-redis", n, byHand)}
	for i := range sides {
		sides[i].Reset = reset
	}
	return sides
}

// nearestSides finds the 10 nearest of 100,000 places. Neither side knows the radius,
// so the peer widens its circle too, from a guess of 1 km.
func nearestSides(s *Site) []Side {
	const wanted = 10
	all := places(100_000)
	index := geo.New[string](s.Kit, "places")
	check(index.AddMany(ctx, all))
	return versus(fewCalls, nil,
		func(i int) hits { return must(index.Nearest(ctx, all[i].Point, wanted)) },
		func(i int) hits {
			query := redis.GeoSearchLocationQuery{WithCoord: true, WithDist: true, GeoSearchQuery: redis.GeoSearchQuery{
				Longitude: all[i].Point.Lon, Latitude: all[i].Point.Lat, RadiusUnit: "m", Sort: "asc", Count: wanted,
			}}
			for query.Radius = 1000; ; query.Radius *= 4 {
				found := must(s.Redis.GeoSearchLocation(ctx, "places", &query).Result())
				if len(found) == wanted {
					return each(found, goRedisHit)
				}
			}
		})
}

// addManyIfSides adds places of which half exist, at another point.
func addManyIfSides(condition string, add addManyIf) func(*Site) []Side {
	return func(s *Site) []Side {
		all := places(manyItems)
		present := each(all[:manyItems/2], func(p geo.Place[string]) geo.Place[string] {
			return geo.Place[string]{Member: p.Member, Point: geo.Point{Lon: p.Point.Lon - 50, Lat: p.Point.Lat}}
		})
		index := geo.New[string](s.Kit, "places")
		reset := func() {
			must(index.Delete(ctx))
			check(index.AddMany(ctx, present))
		}
		return versus(1, reset,
			func(int) int64 { return must(add(index, ctx, all)) },
			func(int) (changed int64) {
				pipe := s.Redis.Pipeline()
				for chunk := range slices.Chunk(all, 1000) {
					args := append(make([]any, 0, 4+3*len(chunk)), "geoadd", "places", condition, "ch")
					for _, p := range chunk {
						args = append(args, p.Point.Lon, p.Point.Lat, p.Member)
					}
					intCommand(pipe, args...)
				}
				for _, cmd := range must(pipe.Exec(ctx)) {
					changed += asInt.goRedis(cmd)
				}
				return changed
			})
	}
}

type addManyIf = func(*geo.Ops[string], context.Context, []geo.Place[string]) (int64, error)

// waitPopSides takes jobs from a queue that has some.
func waitPopSides(s *Site) []Side {
	queue := bound.NewList[string](s.Kit, "jobs")
	jobs := texts(fewCalls, small)
	return versus(fewCalls, func() { must(queue.Push(ctx, bound.Back, jobs...)) },
		func(int) string { return must(queue.WaitPop(ctx, bound.Front)) },
		func(int) string { return must(s.Redis.BLPop(ctx, time.Second, "jobs").Result())[1] })
}

// buildSides replaces a native filter with one of many items.
func buildSides(s *Site) []Side {
	items := texts(manyItems, small)
	cfg := bloom.Config{Capacity: 10 * manyItems, ErrorRate: 0.01}
	ours := bloom.New[string](s.Kit, "kit", cfg)
	peer := moduleFilter(s, cfg)
	source := func(yield func(string, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
	return []Side{{
		Name:   "rediskit",
		Run:    func(Metrics) { check(ours.Build(ctx, source)) },
		Result: func() any { return count(must(ours.ContainsMany(ctx, items))) },
	}, {
		Name: peer.name,
		Run: func(Metrics) {
			peer.create()
			peer.add(items)
		},
		Result: func() any { return count(peer.has(items)) },
	}}
}

// onesSides sums the offsets of the set bits.
func onesSides(s *Site) []Side {
	set := bound.NewBitSet(s.Kit, "bits")
	check(set.SetMany(ctx, multiples(manyItems, 37), true))
	return versus(1, nil,
		func(int) (sum int64) {
			for offset, err := range set.Ones(ctx) {
				sum += must(offset, err)
			}
			return sum
		},
		func(int) (sum int64) {
			for i, b := range must(s.Redis.Get(ctx, "bits").Bytes()) {
				for ; b != 0; b &= b - 1 {
					sum += int64(8*i + 7 - bits.TrailingZeros8(b))
				}
			}
			return sum
		})
}

// manyBitsSides reads scattered bits, of which half are set.
func manyBitsSides(s *Site) []Side {
	set := bound.NewBitSet(s.Kit, "bits")
	offsets := scattered(manyItems, 1<<27)
	check(set.SetMany(ctx, offsets[:manyItems/2], true))
	return versus(1, nil,
		func(int) []bool { return must(set.GetMany(ctx, offsets)) },
		func(int) []bool {
			pipe := s.Redis.Pipeline()
			for chunk := range slices.Chunk(offsets, 1000) {
				args := make([]any, 0, 3*len(chunk))
				for _, offset := range chunk {
					args = append(args, "get", "u1", offset)
				}
				pipe.BitField(ctx, "bits", args...)
			}
			flags := make([]bool, 0, len(offsets))
			for _, cmd := range must(pipe.Exec(ctx)) {
				for _, bit := range asInts.goRedis(cmd) {
					flags = append(flags, bit == 1)
				}
			}
			return flags
		})
}

// countAll counts what a scan of rediskit yields.
func countAll[T any](seq iter.Seq2[T, error]) (n int) {
	for _, err := range seq {
		check(err)
		n++
	}
	return n
}

// countDistinct counts the elements of a scan by hand, which may repeat some. With
// scores, each is followed by a number.
func countDistinct(first *redis.ScanCmd, scores bool) int {
	seen := map[string]struct{}{}
	it := first.Iterator()
	isScore := false
	for text := range it.Vals(ctx) {
		if isScore {
			must(strconv.ParseFloat(text, 64))
		} else {
			seen[text] = struct{}{}
		}
		isScore = scores && !isScore
	}
	check(it.Err())
	return len(seen)
}

func setScanSides(s *Site) []Side {
	set := bound.NewSet[string](s.Kit, "set")
	must(set.AddSeq(ctx, slices.Values(texts(manyItems, small))))
	return versus(1, nil,
		func(int) int { return countAll(set.Scan(ctx, scan.Options{})) },
		func(int) int { return countDistinct(s.Redis.SScan(ctx, "set", 0, "", 1000), false) })
}

func sortedSetScanSides(s *Site) []Side {
	board := bound.NewSortedSet[string](s.Kit, "board")
	must(board.AddSeq(ctx, scoring(texts(manyItems, small))))
	return versus(1, nil,
		func(int) int { return countAll(board.Scan(ctx, scan.Options{})) },
		func(int) int { return countDistinct(s.Redis.ZScan(ctx, "board", 0, "", 1000), true) })
}

func keyScanSides(s *Site) []Side {
	send(s, each(numbered("key:", manyItems), func(key string) redis.Cmder { return redis.NewCmd(ctx, "set", key, "") }))
	return versus(1, nil,
		func(int) int { return countAll(scan.Keys(ctx, s.Kit, scan.Options{})) },
		func(int) int { return countDistinct(s.Redis.Scan(ctx, 0, "", 1000), false) })
}
