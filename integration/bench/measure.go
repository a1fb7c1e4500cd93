package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

// samples are the rounds of one side.
type samples struct {
	name   string
	rounds []Metrics
}

// measure times the sides of a case.
//
// What a round trip costs depends on the cores that client and server happen to be
// on, and on how deeply those sleep. That changes many times a second, by more than
// the sides differ. So a round is made of turns, in each of which every side runs one
// short slice: whatever lasts longer than a turn falls on all sides alike.
func measure(w *World, c Case) []samples {
	m := prepare(w, c)
	m.turn(true, false) // to warm up

	all := each(m.sides, func(s Side) samples { return samples{name: s.Name} })
	for round := range cmp.Or(c.Rounds, 9) {
		for i, metrics := range m.round(round == 0) {
			all[i].rounds = append(all[i].rounds, metrics)
		}
	}
	return all
}

// profile runs rediskit's side of the cases for about five seconds in all. The profile
// starts when the first case has its data.
func profile(w *World, cases []Case, path string) {
	file := must(os.Create(path))
	for i, c := range cases {
		m := prepare(w, c)
		m.sides = m.sides[:1]
		m.turn(true, false)
		if i == 0 {
			check(pprof.StartCPUProfile(file))
		}
		m.RoundTime = 5 * time.Second / time.Duration(len(cases))
		fmt.Printf("%s: %s ns\n", c.Name, short(m.round(false)[0][timeNs]))
	}
	pprof.StopCPUProfile()
	check(file.Close())
}

// match is a case whose sides are ready to run.
type match struct {
	Case
	site  *Site
	sides []Side
	order *rand.Rand
}

func prepare(w *World, c Case) *match {
	site := w.siteFor(c)
	m := &match{Case: c, site: site, sides: c.Sides(site), order: rand.New(rand.NewPCG(5, 6))}
	if !c.Shared {
		runtime.GC()
	}
	return m
}

// round takes turns until its time is up, and returns the figures of each side.
func (m *match) round(verify bool) []Metrics {
	end := time.Now().Add(cmp.Or(m.RoundTime, 50*time.Millisecond))
	turns := [][]Metrics{m.turn(verify, true)}
	for time.Now().Before(end) {
		turns = append(turns, m.turn(false, false))
	}

	figures := make([]Metrics, len(m.sides))
	for i, side := range m.sides {
		figures[i] = mean(each(turns, func(turn []Metrics) Metrics { return turn[i] }))
		if side.EndRound != nil {
			side.EndRound(figures[i])
		}
	}
	return figures
}

// turn runs a slice of every side. Their order is shuffled, so that none always
// inherits the caches and the garbage of the same other side.
func (m *match) turn(verify, account bool) []Metrics {
	figures := make([]Metrics, len(m.sides))
	var agreed string
	for position, i := range m.order.Perm(len(m.sides)) {
		side := m.sides[i]
		figures[i] = m.slice(side, account)
		if !verify {
			continue
		}
		result := fmt.Sprint(side.Result())
		if position == 0 {
			agreed = result
		}
		if result != agreed {
			panic(fmt.Sprintf("%s: %s computed %.200s, and another side %.200s", m.Name, side.Name, result, agreed))
		}
	}
	return figures
}

// slice times one run of a side. To account for what it used takes longer than a
// short slice does, so only the first turn of a round does that.
func (m *match) slice(side Side, account bool) Metrics {
	if side.Reset != nil {
		side.Reset()
	}
	if m.Collect {
		runtime.GC()
	}
	figures := Metrics{timeNs: 0}
	var before Metrics
	var cpuBefore float64
	if account {
		cpuBefore = m.site.serverCPU()
		before = m.site.usage()
	}

	began := time.Now()
	side.Run(figures)
	took := time.Since(began)

	items := cmp.Or(figures["items"], float64(side.Items), float64(m.Items))
	figures[timeNs] = float64(took) / items
	if account {
		for metric, after := range m.site.usage() {
			figures[metric] = (after - before[metric]) / items
		}
		figures[serverNs] = (m.site.serverCPU() - cpuBefore) / items
		// The server's threads can use more CPU time than has passed.
		figures[outsideNs] = max(figures[timeNs]-figures[serverNs], 1)
	}
	return figures
}

// mean averages each metric over the slices that have it.
func mean(all []Metrics) Metrics {
	sums := Metrics{}
	counts := Metrics{}
	for _, figures := range all {
		for metric, value := range figures {
			sums[metric] += value
			counts[metric]++
		}
	}
	for metric := range sums {
		sums[metric] /= counts[metric]
	}
	return sums
}
