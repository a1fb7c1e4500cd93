package main

import (
	"sync"
	"time"
)

// p99 is the metric for the 99th percentile of a call's latency, in nanoseconds.
const p99 = "p99"

// Crowd is goroutines that make calls side by side. They outlive a slice, so that no
// side is timed for starting them and growing their stacks.
type Crowd struct {
	starts []chan func(member int)
}

// Crowd returns so many goroutines, which end with the site.
func (s *Site) Crowd(goroutines int) *Crowd {
	c := new(Crowd)
	for member := range goroutines {
		start := make(chan func(int), 1)
		c.starts = append(c.starts, start)
		s.closers = append(s.closers, func() { close(start) })
		go func() {
			for share := range start {
				share(member)
			}
		}()
	}
	return c
}

// Do has the goroutines make n calls between them.
func (c *Crowd) Do(n int, call func(i int)) {
	var working sync.WaitGroup
	working.Add(len(c.starts))
	share := func(member int) {
		for i := member; i < n; i += len(c.starts) {
			call(i)
		}
		working.Done()
	}
	for _, start := range c.starts {
		start <- share
	}
	working.Wait()
}

// Side returns a side whose slice is n calls, and which notes the p99 of each round.
// The caller adds its Result.
func (c *Crowd) Side(name string, n int, call func(i int)) Side {
	const stride = 7 // timing every call would add to the time of all sides
	latest := make([]float64, 1+(n-1)/stride)
	var inRound []float64
	warm := false
	timed := func(i int) {
		if i%stride != 0 {
			call(i)
			return
		}
		began := time.Now()
		call(i)
		latest[i/stride] = float64(time.Since(began))
	}
	return Side{
		Name: name,
		Run: func(Metrics) {
			c.Do(n, timed)
			if warm {
				inRound = append(inRound, latest...)
			}
			warm = true
		},
		EndRound: func(m Metrics) {
			m[p99] = quantile(inRound, 0.99)
			inRound = inRound[:0]
		},
	}
}
