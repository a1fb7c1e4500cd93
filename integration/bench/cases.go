package main

import (
	"regexp"
	"slices"
	"time"
)

// allCases lists the cases in the order of a run. A new file of cases adds its line here.
func allCases() []Case {
	return slices.Concat(
		autoCases(),
		batchCases(),
		operationCases(),
		cachedGetCases(),
		bloomCases(),
		bulkCases(),
		rankingCases(),
		callCases(),
		lockCases(),
		cacheCases(),
		streamCases(),
		sketchCases(),
		geoCases(),
		scaleCases(),
	)
}

// selectCases returns the cases whose name matches pattern. Without a pattern it
// returns those of the default run, or all of them.
func selectCases(pattern string, all bool) []Case {
	wanted := regexp.MustCompile(pattern)
	var cases []Case
	for _, c := range allCases() {
		if wanted.MatchString(c.Name) && (all || pattern != "" || !c.OnRequest) {
			cases = append(cases, c)
		}
	}
	return cases
}

// Case is one job, done by rediskit and by its peers.
type Case struct {
	// Name goes from the general to the particular, as in auto/get/single/256/8B. The
	// chart has one row for the cases that differ only in place, count and size.
	Name string
	Place
	OnRequest bool          // the default run leaves it out
	Shared    bool          // its clients stay open for the next case
	Collect   bool          // a slice is long, so it starts with no garbage of the one before
	Items     int           // in one slice; figures are for each item
	Rounds    int           // the default is 9
	RoundTime time.Duration // the least time that the sides share in a round; the default is 50 ms
	Targets   []Target
	// Sides prepares the data, and returns rediskit's side and then the peers'.
	Sides func(*Site) []Side
}

// Side is one way to do the job.
type Side struct {
	Name  string
	Items int    // if not the case's
	Reset func() // comes before each slice, and is not timed
	// Run does one slice of the work, which should be as short as the job allows. It
	// may note further metrics, of which a round takes the mean.
	Run func(Metrics)
	// Result must give the same on all sides after their first two slices. It is not timed.
	Result func() any
	// EndRound, if set, adds the metrics that need all slices of a round.
	EndRound func(Metrics)
}

// Metrics are the figures of a slice or a round. For all of them, less is better.
type Metrics map[string]float64

// The metrics that every round has, for each item.
const (
	timeNs      = "ns"
	serverNs    = "server ns"
	outsideNs   = "ns outside the server"
	allocations = "allocs"
	roundTrips  = "trips"
	commands    = "commands"
)

// Target compares a metric with that of the best peer.
type Target struct {
	Metric string  // the default is the time
	Peers  string  // only those whose name contains this
	Ratio  float64 // the peer's figure must be at least so many times ours
	Extra  float64 // or, if set, ours may be at most this much above the peer's
	Limit  float64 // or, if set, ours may be at most this

	// Group names cases that are judged together. Ratio then holds for their median
	// and Worst, if set, for the worst of them. Extra and Limit hold for the worst.
	Group string
	Worst float64
	// If, when set, tells from rediskit's median figures whether the target applies.
	If func(ours Metrics) bool
}

// Place says where a case runs.
type Place struct {
	Module  bool // with RedisBloom loaded; without the module at hand, the case is not run
	Cluster bool
	Remote  bool // with 1 ms added to each round trip
}

// The places and the sizes of values, in bytes, that a job is timed with.
var (
	everywhere = []Place{{}, {Cluster: true}, {Remote: true}, {Cluster: true, Remote: true}}
	sizes      = []int{small, large}
)

const small, large = 8, 1024

func (p Place) String() string {
	name := "single"
	if p.Cluster {
		name = "cluster"
	}
	if p.Remote {
		name += "+1ms"
	}
	return name
}

// home reports whether p is one server on loopback, for which targets are stated.
func (p Place) home() bool { return !p.Cluster && !p.Remote }

// targets returns the given targets at home. Elsewhere, every ratio must be 0.9.
func (p Place) targets(atHome ...Target) []Target {
	const elsewhere = 0.9
	if p.home() {
		return atHome
	}
	return each(atHome, func(t Target) Target {
		if t.Ratio > 0 {
			t.Ratio = elsewhere
		}
		if t.Worst > 0 {
			t.Worst = elsewhere
		}
		return t
	})
}

// rounds returns how many rounds a case deserves at p.
func (p Place) rounds() int {
	if p.home() {
		return 9
	}
	return 5
}
