package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/geo"
)

// load is a bulk call, and the command that does the same by hand.
type load struct {
	name, command string
	// prepare returns the call for the given items, and the words of item i by hand.
	prepare func(s *Site, items []string) (ours func(), words appendWords)
}

// appendWords appends the arguments of item i.
type appendWords = func(args []string, i int) []string

func oneWord(items []string) appendWords {
	return func(args []string, i int) []string { return append(args, items[i]) }
}

// loads run in every place.
var loads = []load{
	{"hll", "PFADD", func(s *Site, items []string) (func(), appendWords) {
		return func() { check(bound.NewHLL[string](s.Kit, "k").Add(ctx, items...)) }, oneWord(items)
	}},
	{"hash", "HSET", func(s *Site, values []string) (func(), appendWords) {
		fields := numbered("field:", len(values))
		return func() { check(bound.NewHash[string](s.Kit, "k").SetSeq(ctx, pairs(fields, values))) },
			func(args []string, i int) []string { return append(args, fields[i], values[i]) }
	}},
	{"geo", "GEOADD", func(s *Site, members []string) (func(), appendWords) {
		all := places(len(members))
		for i, member := range members {
			all[i].Member = member
		}
		return func() { check(geo.New[string](s.Kit, "k").AddMany(ctx, all)) },
			func(args []string, i int) []string {
				return append(args, decimal(all[i].Point.Lon), decimal(all[i].Point.Lat), all[i].Member)
			}
	}},
}

// furtherLoads run at home, and elsewhere on request.
var furtherLoads = []load{
	{"set", "SADD", func(s *Site, members []string) (func(), appendWords) {
		return func() { must(bound.NewSet[string](s.Kit, "k").AddSeq(ctx, slices.Values(members))) }, oneWord(members)
	}},
	{"sorted-set", "ZADD", func(s *Site, members []string) (func(), appendWords) {
		return func() { must(bound.NewSortedSet[string](s.Kit, "k").AddSeq(ctx, scoring(members))) },
			func(args []string, i int) []string { return append(args, decimal(float64(i)), members[i]) }
	}},
	{"list", "RPUSH", func(s *Site, values []string) (func(), appendWords) {
		return func() { must(bound.NewList[string](s.Kit, "k").PushSeq(ctx, bound.Back, slices.Values(values))) }, oneWord(values)
	}},
}

func bulkCases() (cases []Case) {
	for _, place := range everywhere {
		for _, size := range sizes {
			for _, l := range loads {
				cases = append(cases, l.at(place, size))
			}
			for _, l := range furtherLoads {
				c := l.at(place, size)
				c.OnRequest = !place.home()
				cases = append(cases, c)
			}
		}
		cases = append(cases, bitsCase("sparse", place, 50_000, func(n int) []int64 { return scattered(n, 1<<27) }, Target{Ratio: 1}))
	}
	dense := func(n int) []int64 { return multiples(n, 3) }
	return append(cases, bitsCase("likes", Place{}, 166_666, dense, Target{Peers: "SETBIT", Ratio: 50}))
}

// at loads 50,000 small items, or 5,000 large ones.
func (l load) at(place Place, size int) Case {
	n := 50_000
	if size == large {
		n /= 10
	}
	return Case{
		Name:  fmt.Sprintf("load/%s/%v/%dB", l.name, place, size),
		Place: place, Items: n, Collect: true, Rounds: place.rounds(), Targets: place.targets(Target{Ratio: 1}),
		Sides: func(s *Site) []Side {
			ours, words := l.prepare(s, texts(n, size))
			return writing(s, []Side{{Name: "rediskit", Run: func(Metrics) { ours() }}, viaRueidis(s, l.command, n, 1000, words)})
		},
	}
}

// viaRueidis sends n items to the key k in one pipeline, with so many in each command.
func viaRueidis(s *Site, command string, n, perCommand int, words appendWords) Side {
	r := s.Rueidis(0)
	return Side{Name: "rueidis " + command, Run: func(Metrics) {
		var cmds rueidis.Commands
		var args []string
		for i := range n {
			args = words(args, i)
			if (i+1)%perCommand == 0 || i == n-1 {
				cmds = append(cmds, r.B().Arbitrary(command).Keys("k").Args(args...).Build())
				args = args[:0]
			}
		}
		for _, reply := range r.DoMulti(ctx, cmds...) {
			check(reply.Error())
		}
	}}
}

func bitsCase(name string, place Place, n int, choose func(n int) []int64, target Target) Case {
	return Case{
		Name:  fmt.Sprintf("bits/%s/%v", name, place),
		Place: place, Items: n, Collect: true, Rounds: place.rounds(), Targets: place.targets(target),
		Sides: func(s *Site) []Side {
			offsets := choose(n)
			return writing(s, []Side{
				{Name: "rediskit", Run: func(Metrics) { check(bound.NewBitSet(s.Kit, "k").SetMany(ctx, offsets, true)) }},
				viaRueidis(s, "SETBIT", n, 1, func(args []string, i int) []string {
					return append(args, strconv.FormatInt(offsets[i], 10), "1")
				}),
				viaRueidis(s, "BITFIELD", n, 1000, func(args []string, i int) []string {
					return append(args, "SET", "u1", strconv.FormatInt(offsets[i], 10), "1")
				}),
			})
		},
	}
}

func decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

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

func pairs(fields, values []string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for i, field := range fields {
			if !yield(field, values[i]) {
				return
			}
		}
	}
}

// scoring gives each member its position as its score.
func scoring(members []string) iter.Seq2[string, float64] {
	return func(yield func(string, float64) bool) {
		for i, member := range members {
			if !yield(member, float64(i)) {
				return
			}
		}
	}
}
