package main

import (
	"cmp"
	"fmt"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/scan"
)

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

func rankingCases() []Case {
	cases := []Case{rankingCase("all", "", Place{}, Target{Ratio: 2}, Target{Metric: "peak MB", Ratio: 3})}
	for _, place := range everywhere[1:] {
		cases = append(cases, rankingCase("all", "", place, Target{Ratio: 2}))
	}
	matching := rankingCase("match", "*:1:*", Place{}, Target{Ratio: 1})
	matching.OnRequest = true
	return append(cases, matching)
}

// rankingCase sums a hash with the fields <user>:<type>:<date> by user. It has 1,000,000
// of them at home, and 100,000 elsewhere.
func rankingCase(name, match string, place Place, targets ...Target) Case {
	n := million
	if !place.home() {
		n /= 10
	}
	name = fmt.Sprintf("ranking/%s/%v", name, place)
	return Case{Name: name, Place: place, Items: n, Rounds: 3, Collect: true, Targets: place.targets(targets...), Sides: func(s *Site) []Side {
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
			return Side{Name: name, Result: func() any { return top }, Run: func(m Metrics) {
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
