package main

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/scan"
)

// byHand sends n items as commands of size items each, through go-redis and rueidis.
// words appends the arguments of item i.
func byHand(s *Site, name string, n, size int, head []string, words func(args []string, i int) []string) []Side {
	commands := func(each func(args []string)) {
		args := slices.Clone(head)
		for i := range n {
			if args = words(args, i); (i+1)%size == 0 || i == n-1 {
				each(args)
				args = args[:len(head)]
			}
		}
	}
	r := s.Rueidis(0)
	return []Side{{Name: "go-redis " + name, Run: func(Metrics) {
		var cmds []redis.Cmder
		commands(func(args []string) { cmds = append(cmds, redis.NewCmd(ctx, variadic(args)...)) })
		send(s, cmds)
	}}, {Name: "rueidis " + name, Run: func(Metrics) {
		var cmds rueidis.Commands
		commands(func(args []string) {
			cmds = append(cmds, r.B().Arbitrary(args[0]).Keys(args[1]).Args(args[2:]...).Build())
		})
		for _, reply := range r.DoMulti(ctx, cmds...) {
			check(reply.Error())
		}
	}}}
}

func bitsCase(name string, offsets func() []int64, n int, target Target) Case {
	return Case{Name: "bits/" + name, Items: n, Targets: []Target{target}, Sides: func(s *Site) []Side {
		offsets := offsets()
		return writing(s, slices.Concat(
			[]Side{{Name: "rediskit", Run: func(Metrics) { check(bound.NewBitSet(s.Kit, "b").SetMany(ctx, offsets, true)) }}},
			byHand(s, "SETBIT", n, 1, []string{"SETBIT", "b"}, func(args []string, i int) []string {
				return append(args, strconv.FormatInt(offsets[i], 10), "1")
			}),
			byHand(s, "BITFIELD", n, 1000, []string{"BITFIELD", "b"}, func(args []string, i int) []string {
				return append(args, "SET", "u1", strconv.FormatInt(offsets[i], 10), "1")
			})))
	}}
}

func multiples(n int, step int64) (offsets []int64) {
	for i := range int64(n) {
		offsets = append(offsets, step*(i+1))
	}
	return offsets
}

func scattered(n int, below int64) (offsets []int64) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		offsets = append(offsets, random.Int64N(below))
	}
	return offsets
}

func places(n int) []geo.Place[string] {
	random, all := rand.New(rand.NewPCG(3, 4)), make([]geo.Place[string], n)
	for i := range all {
		all[i] = geo.Place[string]{Member: "m" + strconv.Itoa(i), Point: geo.Point{Lon: 100 + 20*random.Float64(), Lat: 20 + 20*random.Float64()}}
	}
	return all
}

func pairs(fields []string, value string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, field := range fields {
			if !yield(field, value) {
				return
			}
		}
	}
}

func loadCase(name string, n int, sides func(s *Site) (kit func(), peers []Side)) Case {
	return Case{Name: "load/" + name, Items: n, Targets: []Target{{Ratio: 1}}, Sides: func(s *Site) []Side {
		kit, peers := sides(s)
		return writing(s, append([]Side{{Name: "rediskit", Run: func(Metrics) { kit() }}}, peers...))
	}}
}

// peakHeap notes by how much the live heap grows while job runs.
func peakHeap(m Metrics, job func()) {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	read := func() float64 {
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64())
	}
	base, done, peak := read(), make(chan struct{}), make(chan float64)
	go func() {
		for most, tick := 0.0, time.Tick(2*time.Millisecond); ; {
			select {
			case <-tick:
				most = max(most, read())
			case <-done:
				peak <- max(most, read())
				return
			}
		}
	}()
	job()
	close(done)
	m["peak MB"] = (<-peak - base) / 1e6
}

// rankingCase sums a hash of 1,000,000 fields <user>:<type>:<date> by user.
func rankingCase(name, match string, targets ...Target) Case {
	const n = 1_000_000
	return Case{Name: "ranking/" + name, Items: n, Rounds: 7, Targets: targets, Sides: func(s *Site) []Side {
		flows := bound.NewHash[int64](s.Kit, "flows")
		check(flows.SetSeq(ctx, func(yield func(string, int64) bool) {
			for i := range n {
				if !yield(fmt.Sprintf("%d:%d:202001%02d", 100_000+i/100, i%4, 1+i%100/4), int64(i*31%9973)) {
					return
				}
			}
		}))
		side := func(name string, totals func() map[string]int64) Side {
			var top []scan.Ranked[string, int64]
			return Side{Name: name, Reset: runtime.GC, Result: func() any { return top }, Run: func(m Metrics) {
				peakHeap(m, func() { top = scan.Top(totals(), 10, cmp.Compare) })
			}}
		}
		manually := func(fields func(each func(field, value string))) func() map[string]int64 {
			return func() map[string]int64 {
				seen, totals := map[string]struct{}{}, map[string]int64{}
				fields(func(field, value string) {
					if _, again := seen[field]; !again {
						seen[field] = struct{}{}
						user, _, _ := strings.Cut(field, ":")
						totals[user] += must(strconv.ParseInt(value, 10, 64))
					}
				})
				return totals
			}
		}
		r := s.Rueidis(0)
		return []Side{
			side("rediskit", func() map[string]int64 {
				return must(scan.Group(flows.Scan(ctx, scan.Options{Match: match}), func(e scan.Entry[int64]) (string, int64) {
					user, _, _ := strings.Cut(e.Field, ":")
					return user, e.Value
				}, scan.Sum))
			}),
			side("go-redis iterator and map", manually(func(each func(field, value string)) {
				it := s.Redis.HScan(ctx, "flows", 0, match, 1000).Iterator()
				var field string
				for text := range it.Vals(ctx) {
					if field == "" {
						field = text
					} else {
						each(field, text)
						field = ""
					}
				}
				check(it.Err())
			})),
			side("rueidis and map", manually(func(each func(field, value string)) {
				for cursor := uint64(0); ; {
					page := must(r.Do(ctx, r.B().Hscan().Key("flows").Cursor(cursor).Match(cmp.Or(match, "*")).Count(1000).Build()).AsScanEntry())
					for pair := range slices.Chunk(page.Elements, 2) {
						each(pair[0], pair[1])
					}
					if cursor = page.Cursor; cursor == 0 {
						return
					}
				}
			})),
		}
	}}
}

func bulkCases() []Case {
	const n = 200_000
	return []Case{
		bitsCase("likes", func() []int64 { return multiples(166_666, 3) }, 166_666, Target{Peers: "SETBIT", Ratio: 50}),
		bitsCase("sparse", func() []int64 { return scattered(50_000, 1<<27) }, 50_000, Target{Ratio: 1}),
		rankingCase("all", "", Target{Ratio: 2}, Target{Metric: "peak MB", Ratio: 3}),
		rankingCase("match", "*:1:*", Target{Ratio: 1}),
		loadCase("hll", n, func(s *Site) (func(), []Side) {
			items := numbered("user:", n)
			return func() { check(bound.NewHLL[string](s.Kit, "k").Add(ctx, items...)) },
				byHand(s, "PFADD", n, 1000, []string{"PFADD", "k"}, func(args []string, i int) []string { return append(args, items[i]) })
		}),
		loadCase("hash", n, func(s *Site) (func(), []Side) {
			fields, value := numbered("field:", n), strings.Repeat("v", 24)
			return func() { check(bound.NewHash[string](s.Kit, "k").SetSeq(ctx, pairs(fields, value))) },
				byHand(s, "HSET", n, 1000, []string{"HSET", "k"}, func(args []string, i int) []string { return append(args, fields[i], value) })
		}),
		loadCase("geo", n, func(s *Site) (func(), []Side) {
			all, text := places(n), func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
			return func() { check(geo.New[string](s.Kit, "k").AddMany(ctx, all)) },
				byHand(s, "GEOADD", n, 1000, []string{"GEOADD", "k"}, func(args []string, i int) []string {
					return append(args, text(all[i].Point.Lon), text(all[i].Point.Lat), all[i].Member)
				})
		}),
	}
}
