package main

import (
	"cmp"
	"fmt"
	"runtime"
	"time"
)

// Case is one job, done by rediskit and by its peers.
type Case struct {
	Name string
	Place
	NeedsModule bool
	Group       string // cases of a group are charted and summarized as one
	Shared      bool   // its clients stay open for the next case
	Items       int    // in one run; figures are for each item
	Rounds      int    // the default is 9
	Targets     []Target
	// Sides prepares the data, and returns rediskit's side and then the peers'.
	Sides func(*Site) []Side
}

// Side is one way to do the job.
type Side struct {
	Name  string
	Items int    // if not the case's
	Reset func() // not timed
	Run   func(Metrics)
	// Result, which is not timed, must give the same on all sides after a run.
	Result func() any
}

// Metrics are the figures of one run. For all of them, less is better.
type Metrics map[string]float64

// The metrics that every run has, for each item.
const (
	timeNs      = "ns"
	allocations = "allocs"
	roundTrips  = "trips"
	serverNs    = "server ns"
)

// Target compares a metric with that of the best peer.
type Target struct {
	Metric string  // the default is the time
	Peers  string  // only those whose name contains this
	Ratio  float64 // the peer's figure must be at least so many times ours
	Extra  float64 // or, if set, ours may be at most this much above the peer's
	Limit  float64 // or, if set, ours may be at most this
}

type samples struct {
	name   string
	rounds []Metrics
}

// measure runs the sides in turn, after a round to warm up.
func measure(w *World, c Case) []samples {
	site := w.siteFor(c)
	sides := c.Sides(site)
	all := make([]samples, len(sides))
	for round := range 1 + cmp.Or(c.Rounds, 9) {
		var agreed string
		for turn := range sides {
			i := (turn + round) % len(sides)
			side, m := sides[i], runOnce(site, c, sides[i])
			if all[i].name = side.Name; round > 0 {
				all[i].rounds = append(all[i].rounds, m)
			}
			if round > 1 {
				continue
			}
			if result := fmt.Sprint(side.Result()); turn == 0 {
				agreed = result
			} else if result != agreed {
				panic(fmt.Sprintf("%s: %s computed %.200s, and another side %.200s", c.Name, side.Name, result, agreed))
			}
		}
	}
	return all
}

func runOnce(site *Site, c Case, side Side) Metrics {
	if side.Reset != nil {
		side.Reset()
	}
	if c.Rounds <= 21 && c.Group == "" { // short runs share their collections
		runtime.GC()
	}
	var before, after runtime.MemStats
	m, cpu, trips := Metrics{}, site.serverCPU(), site.trips.Load()
	runtime.ReadMemStats(&before)
	began := time.Now()
	side.Run(m)
	took := time.Since(began)
	runtime.ReadMemStats(&after)

	items := cmp.Or(m["items"], float64(side.Items), float64(c.Items))
	m[timeNs], m[allocations] = float64(took)/items, float64(after.Mallocs-before.Mallocs)/items
	m[roundTrips], m[serverNs] = float64(site.trips.Load()-trips)/items, (site.serverCPU()-cpu)/items
	return m
}
