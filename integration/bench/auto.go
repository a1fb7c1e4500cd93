package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// Parts of the peers' names, by which targets choose among them.
const (
	atDefaults   = "default"
	rueidisTuned = "rueidis, 20 µs flush delay"
)

// work is a kind of call that many goroutines make at once.
type work struct {
	name    string
	module  bool
	oneSize bool // it sends and gets no value
	targets []Target
	// prepare stores the data for n calls with values of the given size.
	prepare func(s *Site, n, size int) forms
}

// forms is call number i of a work, for each client. Each gives a number that stands
// for its result.
type forms struct {
	ours    func(c *client.Client) func(i int) int64
	goRedis func(r sender, i int) int64
	rueidis func(r rueidis.Client, i int) int64

	paired   bool       // by hand it is two commands, sent before either reply is read
	anyOrder bool       // which caller gets which result depends on their order
	reset    func()     // if set, it comes before each slice
	take     func() any // if set, it describes what was written, and deletes that
}

func autoCases() (cases []Case) {
	for _, place := range everywhere {
		for _, w := range works {
			for _, goroutines := range []int{64, 256, 512} {
				for _, size := range sizes {
					if w.oneSize && size == large {
						continue
					}
					c := w.crowded(place, goroutines, size)
					c.OnRequest = !place.home() && goroutines != 256
					cases = append(cases, c)
				}
			}
		}
	}
	for _, w := range furtherWorks {
		c := w.crowded(Place{}, 256, small)
		c.OnRequest = true
		cases = append(cases, c)
	}
	for _, w := range loneWorks {
		cases = append(cases, w.lone())
	}
	return cases
}

// crowded has many goroutines call through Auto, and through the peers' automatic pipelines.
func (w work) crowded(place Place, goroutines, size int) Case {
	place.Module = w.module
	c := Case{
		Name:  fmt.Sprintf("auto/%s/%v/%d", w.name, place, goroutines),
		Place: place, Items: 16 * goroutines, Rounds: place.rounds(), Targets: place.targets(w.targets...),
	}
	if !w.oneSize {
		c.Name += fmt.Sprintf("/%dB", size)
	}
	if place.home() {
		c.RoundTime = 130 * time.Millisecond
	}
	// The tail of the latencies is set by garbage collections, so a round must hold several.
	if place.home() && slices.ContainsFunc(w.targets, func(t Target) bool { return t.Metric == p99 }) {
		c.Rounds = 5
		c.RoundTime = 300 * time.Millisecond
	}
	c.Sides = func(s *Site) []Side {
		f := w.prepare(s, c.Items, size)
		crowd := s.Crowd(goroutines)
		sides := []Side{f.side(crowd, "rediskit", c.Items, f.ours(pipeline.Auto(s.Kit)))}
		for _, peer := range f.peers(s) {
			if slices.ContainsFunc(c.Targets, func(t Target) bool { return strings.Contains(peer.name, t.Peers) }) {
				sides = append(sides, f.side(crowd, peer.name, c.Items, peer.call))
			}
		}
		return sides
	}
	return c
}

// lone shows what Auto costs a goroutine that has nobody to share a trip with.
func (w work) lone() Case {
	const n = 20
	return Case{
		Name: "auto/lone/" + w.name, Place: Place{Module: w.module}, Items: n, Targets: []Target{{Ratio: 1 / 1.1}},
		Sides: func(s *Site) []Side {
			f := w.prepare(s, n, small)
			crowd := s.Crowd(1)
			return []Side{
				f.side(crowd, "rediskit", n, f.ours(pipeline.Auto(s.Kit))),
				f.side(crowd, "go-redis", n, func(i int) int64 { return f.goRedis(s.Redis, i) }),
			}
		},
	}
}

type autoPeer struct {
	name string
	call func(i int) int64
}

// peers returns the automatic pipelines of both clients. Those of go-redis run without
// the counting hook, which would take full duplex off its fast path.
func (f forms) peers(s *Site) []autoPeer {
	viaRueidis := func(name string, delay time.Duration) autoPeer {
		r := s.Rueidis(delay)
		return autoPeer{name, func(i int) int64 { return f.rueidis(r, i) }}
	}
	viaGoRedis := func(name string, r sender) autoPeer {
		return autoPeer{name, func(i int) int64 { return f.goRedis(r, i) }}
	}
	fullDuplex := &redis.AutoPipelineOptions{FullDuplex: true}
	peers := []autoPeer{
		viaRueidis("rueidis, default", 0),
		viaRueidis(rueidisTuned, 20*time.Microsecond),
		viaGoRedis("AsyncAutoPipeline, default", must(s.BareRedis().AsyncAutoPipeline())),
	}
	if f.paired { // the blocking face would take a trip for each command
		return append(peers, viaGoRedis("AsyncAutoPipeline, full duplex", must(s.BareRedis().AsyncAutoPipelineWithOptions(fullDuplex))))
	}
	return append(peers,
		viaGoRedis("AutoPipeline, default", must(s.BareRedis().AutoPipeline())),
		viaGoRedis("AutoPipeline, full duplex", must(s.BareRedis().AutoPipelineWithOptions(fullDuplex))))
}

func (f forms) side(crowd *Crowd, name string, n int, call func(i int) int64) Side {
	results := make([]int64, n)
	side := crowd.Side(name, n, func(i int) { results[i] = call(i) })
	side.Reset = f.reset
	side.Result = func() any {
		if f.anyOrder {
			slices.Sort(results)
		}
		if f.take == nil {
			return results
		}
		return []any{f.take(), results}
	}
	return side
}
