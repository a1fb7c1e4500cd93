package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"
)

// operationCases is every operation, in every way, size and place.
func operationCases() (cases []Case) {
	var latest *kit // cases in a row share it
	for _, place := range everywhere {
		for _, w := range ways {
			for _, size := range sizes {
				for _, o := range operations {
					if size == large && o.is(oneSize) {
						continue
					}
					c := w.outline(o, place, size)
					c.Sides = func(s *Site) []Side {
						if wanted := (setting{s, w.concurrent, size}); latest == nil || latest.setting != wanted {
							latest = newKit(wanted)
						}
						return w.sides(latest, o, c.Items)
					}
					cases = append(cases, c)
				}
			}
		}
	}
	return cases
}

// outline returns a case without its sides.
func (w way) outline(o operation, place Place, size int) Case {
	c := Case{
		Name:  fmt.Sprintf("ops/%s/%v/%dB/%s", w.name, place, size, o.name),
		Place: place, OnRequest: !place.home() || w.concurrent, Shared: true,
		Items: w.calls, Rounds: 5, RoundTime: 8 * time.Millisecond, Targets: w.targets(place),
	}
	if place.Remote { // the delay drowns the noise
		c.Rounds = 3
	}
	if place.Remote && w.name == "direct" {
		c.Items = 3
	}
	return c
}

// targets are judged over all operations that are called in this way at place.
func (w way) targets(place Place) []Target {
	group := fmt.Sprintf("ops/%s/%v", w.name, place)
	againstBest := Target{Group: group + "/best-peer", Ratio: 1 / 1.1}
	switch w.name {
	case "auto":
		return []Target{againstBest}
	case "direct":
		return []Target{
			{Group: group, Peers: "go-redis", Ratio: 1 / 1.05},
			{Group: group + "/allocations", Peers: "go-redis", Metric: allocations, Extra: 3},
			againstBest,
		}
	}
	merged := func(ours Metrics) bool { return ours[commands] < 1 }
	unmerged := func(ours Metrics) bool { return !merged(ours) }
	return place.targets(
		Target{Group: group + "/unmerged", If: unmerged, Ratio: 0.9, Worst: 0.5},
		Target{Group: group + "/merged", If: merged, Ratio: 0.9})
}

func (w way) sides(k *kit, o operation, n int) []Side {
	t := &trial{kit: k, operation: o, calls: n, anyOrder: w.concurrent}
	ours, goRedis := o.ours(k, n), o.peers(n)
	sides := []Side{
		t.side("rediskit", ours.result, func() { w.ours(k, ours, n) }),
		t.side("go-redis", goRedis.result, func() { w.goRedis(k, o.byHand, goRedis, n) }),
	}
	if w.rueidis != nil {
		commands, peer := spell(k, o.byHand, n), o.peers(n)
		sides = append(sides, t.side("rueidis", peer.result, func() { w.rueidis(k, commands, peer) }))
	}
	return sides
}

// trial keeps the data of one case fresh, and sums up what its sides computed.
type trial struct {
	kit       *kit
	operation operation
	calls     int
	anyOrder  bool   // the calls may reach the server in any order
	initial   string // the digest of the fixture
	intact    bool   // the server still holds just that
}

// side stores the data anew only after a run that may have changed it, and takes
// its result from the first run. Both cost more than most runs do.
func (t *trial) side(name string, result func(i int) any, run func()) Side {
	var readOnly bool
	return Side{
		Name: name,
		Reset: func() {
			if !t.intact {
				t.initial = t.kit.reset(t.operation.data)
			}
			t.intact = readOnly
		},
		Run: func(Metrics) { run() },
		Result: sync.OnceValue(func() any {
			var state any = t.kit.digest()
			readOnly = state == t.initial
			t.intact = readOnly
			if custom := t.operation.data.state; custom != nil {
				state = custom(t.kit)
			}
			return []any{state, t.summary(result)}
		}),
	}
}

// summary returns a hash of all results, and one of them to show if sides differ.
func (t *trial) summary(result func(i int) any) string {
	var sum uint64
	var least string
	for i := range t.calls {
		text, seed := t.operation.describe(result(i)), uint64(i)
		if t.anyOrder {
			seed = 0
		}
		if sum += xxh3.HashStringSeed(text, seed); i == 0 || text < least {
			least = text
		}
	}
	return fmt.Sprintf("%x %.100s", sum, least)
}

// describe returns as much of a result as must be the same on all sides.
func (o operation) describe(result any) string {
	if raw, ok := result.(*redis.IntCmd); ok {
		result = raw.Val()
	}
	switch {
	case o.is(random):
		return fmt.Sprint(len(fmt.Sprint(result)))
	case o.is(unordered):
		var elements []string
		for _, element := range reflect.ValueOf(result).Seq2() {
			elements = append(elements, fmt.Sprint(element))
		}
		slices.Sort(elements)
		return strings.Join(elements, " ")
	}
	return fmt.Sprint(result)
}
