package bloom

import (
	"cmp"
	"slices"
	"time"

	"github.com/rediskit/rediskit/internal/civil"
	"github.com/rediskit/rediskit/internal/engine"
)

// Window says for how long a [Rolling] remembers.
type Window struct {
	// Period is the time that one filter covers, in whole seconds. A multiple of 24
	// hours means civil days, and 7 of them start on Monday. A period that divides a day
	// follows the local clock from midnight. There is no default.
	Period time.Duration
	// Keep is the number of periods that count, the current one included, from 1 to
	// 400. There is no default.
	Keep int
	// Location is the time zone in which periods start. The default is UTC.
	Location *time.Location
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}

const (
	maxKeep = 400
	day     = 24 * time.Hour
	// Periods are counted from Monday, 2001-01-01.
	firstDay = 11323
)

func (w Window) check() error {
	if w.Period < time.Second || w.Period%time.Second != 0 || w.Keep < 1 || w.Keep > maxKeep || w.Period > 100*365*day/time.Duration(w.Keep) {
		return engine.Invalid("Period is %v and Keep %d; they must be whole seconds and from 1 to %d, and at most 100 years together", w.Period, w.Keep, maxKeep)
	}
	return nil
}

// A grid cuts time into periods. It returns the one in which t falls.
type grid func(t time.Time) (start, end time.Time)

func (w Window) zone() *time.Location { return cmp.Or(w.Location, time.UTC) }

// local is the grid of w.
func (w Window) local(t time.Time) (start, end time.Time) {
	switch {
	case w.Period%day == 0:
		days := int64(w.Period / day)
		first := firstDay + civil.Floor(civil.Day(t.In(w.zone()))-firstDay, days)
		return civil.Start(first, w.zone()), civil.Start(first+days, w.zone())
	case day%w.Period == 0:
		return civil.Period(t.In(w.zone()), w.Period)
	}
	return w.even(t)
}

// even is the grid of periods that all have the same length. The first release used it for
// those that divide a day too.
func (w Window) even(t time.Time) (start, end time.Time) {
	origin := civil.Start(firstDay, w.zone()).Unix()
	start = time.Unix(origin+civil.Floor(t.Unix()-origin, int64(w.Period/time.Second)), 0)
	return start, start.Add(w.Period)
}

// starts returns the Unix times at which the periods start that count at t, the current first.
func (w Window) starts(period grid, t time.Time) []int64 {
	start, end := period(t)
	starts := append(make([]int64, 0, w.Keep+1), start.Unix())
	for len(starts) < w.Keep {
		start, _ = period(start.Add(-time.Second))
		starts = append(starts, start.Unix())
	}
	// A process whose clock is ahead may be adding to the next period already.
	if end.Sub(t) <= min(time.Minute, w.Period/4) {
		starts = append(starts, end.Unix())
	}
	return starts
}

// periods returns the starts of all periods to read at t, the current first. Where the first
// release cut them otherwise, its periods follow, and its current one is at index former.
// If there is no such period, former is 0.
func (w Window) periods(t time.Time) (starts []int64, former int) {
	starts = w.starts(w.local, t)
	if w.zone() == time.UTC || w.Period >= day || day%w.Period != 0 {
		return starts, 0
	}
	own := slices.Sorted(slices.Values(starts))
	for n, start := range w.starts(w.even, t) {
		if _, shared := slices.BinarySearch(own, start); shared {
			continue
		}
		if n == 0 {
			former = len(starts)
		}
		starts = append(starts, start)
	}
	return starts, former
}

// lifetime returns for how long after t its period counts.
func (w Window) lifetime(t time.Time) time.Duration {
	end := t
	for range w.Keep {
		_, end = w.local(end)
	}
	return end.Sub(t)
}

func (w Window) now() time.Time {
	if w.Now == nil {
		return time.Now()
	}
	return w.Now()
}
