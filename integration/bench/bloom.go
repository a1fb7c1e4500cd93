package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/rediskit/rediskit/bloom"
)

func count(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

type makeFilter = func(*Site, bloom.Config) filter

// bloomJob adds items in pages, or looks them up with every other one present.
type bloomJob struct {
	name   string
	place  Place
	config bloom.Config
	add    bool
	page   int // the items of a call
	size   int // of an item
}

// million is the page of a bulk call, which fills a whole filter.
const million = 1_000_000

func (j bloomJob) against(target Target, peers ...makeFilter) Case {
	verb := "lookup"
	if j.add {
		verb = "add"
	}
	c := Case{
		Name:  fmt.Sprintf("bloom/%s/%s/%v/%s-of-%s/%v/%dB", j.name, verb, j.place, round(j.page), round(int(j.config.Capacity)), j.config.ErrorRate, j.size),
		Place: j.place, Items: 10 * j.page, Rounds: j.place.rounds(), Targets: j.place.targets(target),
		OnRequest: j.config.Capacity != million || j.config.ErrorRate != 0.01,
	}
	if j.page == million {
		c.Items = million
		c.Rounds = 3
		c.Collect = true
		c.OnRequest = true
	}
	c.Sides = func(s *Site) []Side {
		items := texts(c.Items, j.size)
		return each(append([]makeFilter{kitFilter}, peers...), func(newFilter makeFilter) Side {
			return j.side(s, newFilter(s, j.config), items)
		})
	}
	return c
}

func (j bloomJob) side(s *Site, f filter, items []string) Side {
	side := Side{Name: f.name}
	call := f.add
	switch {
	case !j.add:
		f.create()
		f.add(everyOther(items))
		call = f.has
	case j.page == million:
		side.Reset = f.create
	default: // A fresh filter would be timed for its page faults, so it stays and the items change.
		f.create()
		touch(s)
		used := 0
		side.Reset = func() {
			items = textsFrom(used, len(items), j.size)
			used += len(items)
		}
	}

	positive := 0
	side.Run = func(Metrics) {
		positive = 0
		for page := range slices.Chunk(items, j.page) {
			positive += count(call(page))
		}
	}
	// Filters differ in their false positives, so results agree to the nearest tenth.
	side.Result = func() any { return math.Round(10 * float64(positive) / float64(len(items))) }
	return side
}

// touch makes the servers write all pages of their string keys, as a filter in use has.
func touch(s *Site) {
	for _, server := range s.servers {
		for _, key := range must(server.Admin.Keys(ctx, "*").Result()) {
			if server.Admin.Type(ctx, key).Val() == "string" {
				check(server.Admin.BitOpOr(ctx, key, key).Err())
			}
		}
	}
}

func round(n int) string {
	switch {
	case n >= 1_000_000:
		return strconv.Itoa(n/1_000_000) + "M"
	case n >= 1000:
		return strconv.Itoa(n/1000) + "K"
	}
	return strconv.Itoa(n)
}

func bitmapOf(capacity int64, rate float64) bloom.Config {
	return bloom.Config{Capacity: capacity, ErrorRate: rate, Backend: bloom.Bitmap}
}

func nativeOf(rate float64) bloom.Config { return bloom.Config{Capacity: million, ErrorRate: rate} }

var (
	withModule   = Place{Module: true}
	singleBitmap = Target{Peers: "Lua call per bit", Ratio: 0.85}
	singleNative = Target{Ratio: 0.9}
)

func bloomCases() (cases []Case) {
	for _, place := range everywhere {
		loaded := place
		loaded.Module = true
		for _, add := range []bool{false, true} {
			for _, size := range sizes {
				cases = append(cases,
					bloomJob{"native", loaded, nativeOf(0.01), add, 1, size}.against(singleNative, moduleFilter),
					bloomJob{"bitmap", place, bitmapOf(million, 0.01), add, 1, size}.against(singleBitmap, perBitFilter))
			}
		}
	}
	for _, add := range []bool{false, true} {
		cases = append(cases, bloomJob{"native", withModule, nativeOf(0.0001), add, 1, small}.against(singleNative, moduleFilter))
		for _, cfg := range []bloom.Config{bitmapOf(million, 0.0001), bitmapOf(100*million, 0.01), bitmapOf(100*million, 0.0001)} {
			cases = append(cases, bloomJob{"bitmap", Place{}, cfg, add, 1, small}.against(singleBitmap, perBitFilter, goZeroFilter))
		}
	}
	for _, rate := range []float64{0.01, 0.0001} {
		cases = append(cases, pageCases(rate, false, 4)...)
		cases = append(cases, pageCases(rate, true, 2)...)
		cases = append(cases, memoryCase(bitmapOf(million, rate)), memoryCase(bitmapOf(100*million, rate)))
	}
	return cases
}

// pageCases take many items in a call. With 100, a bitmap must lead by the given ratio.
func pageCases(rate float64, add bool, lead float64) []Case {
	bitmap := bitmapOf(million, rate)
	return []Case{
		bloomJob{"bitmap", Place{}, bitmap, add, 100, small}.against(Target{Ratio: lead}, perBitFilter),
		bloomJob{"bitmap", Place{}, bitmapOf(100*million, rate), add, 100, small}.against(Target{Ratio: lead}, perBitFilter),
		bloomJob{"native", withModule, nativeOf(rate), add, 100, small}.against(Target{Ratio: 1 / 1.1}, moduleFilter),
		bloomJob{"bitmap", Place{}, bitmap, add, million, small}.against(Target{Ratio: 50}, perBitFilter),
		bloomJob{"bitmap-vs-module", withModule, bitmap, add, million, small}.against(Target{Ratio: 4}, moduleFilter),
	}
}

// memoryCase counts the bytes of a filter, without what the server's allocator rounds them up by.
func memoryCase(cfg bloom.Config) Case {
	const metric = "MB"
	side := func(f filter, bytes func() int64) Side {
		f.create()
		return Side{
			Name:   f.name,
			Run:    func(m Metrics) { m[metric] = float64(bytes()) / 1e6 },
			Result: func() any { return f.add([]string{"a", "a"}) },
		}
	}
	return Case{
		Name:  fmt.Sprintf("bloom/memory/%s/%v", round(int(cfg.Capacity)), cfg.ErrorRate),
		Place: withModule, OnRequest: cfg.Capacity != million, Items: 1, Rounds: 1, Targets: []Target{{Metric: metric, Ratio: 1 / 1.25}},
		Sides: func(s *Site) []Side {
			return []Side{
				side(kitFilter(s, cfg), func() (bytes int64) {
					for _, key := range must(s.Redis.Keys(ctx, "*kit*").Result()) {
						bytes += must(s.Redis.StrLen(ctx, key).Result())
					}
					return bytes
				}),
				side(moduleFilter(s, cfg), func() int64 { return must(s.Redis.BFInfo(ctx, "module").Result()).Size }),
			}
		},
	}
}
