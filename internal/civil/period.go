package civil

import "time"

// Floor rounds n down to a multiple of step.
func Floor(n, step int64) int64 { return n - (n%step+step)%step }

// Period returns the period in which t falls, if the clock of its zone cuts each day into
// periods of length. That must be whole seconds, and divide 24 hours. A period ends when the
// clock shows a multiple of length, or jumps into another period.
func Period(t time.Time, length time.Duration) (start, end time.Time) {
	seconds := int64(length / time.Second)
	return periodStart(t, seconds), periodEnd(t, seconds)
}

func periodStart(t time.Time, seconds int64) time.Time {
	start := lastMultiple(t, seconds)
	changed, _ := t.ZoneBounds()
	switch {
	case changed.IsZero() || !changed.After(start):
		return start
	case startsPeriod(changed, seconds):
		return changed
	}
	return periodStart(changed.Add(-time.Second), seconds)
}

func periodEnd(t time.Time, seconds int64) time.Time {
	end := lastMultiple(t, seconds).Add(time.Duration(seconds) * time.Second)
	_, changes := t.ZoneBounds()
	switch {
	case !changes.After(t) || changes.After(end):
		return end
	case startsPeriod(changes, seconds):
		return changes
	}
	return periodEnd(changes, seconds)
}

// lastMultiple returns when the clock last showed a multiple of seconds, if it has not jumped since.
func lastMultiple(t time.Time, seconds int64) time.Time {
	past := clock(t) - Floor(clock(t), seconds)
	return time.Unix(t.Unix()-past, 0).In(t.Location())
}

func startsPeriod(t time.Time, seconds int64) bool {
	return clock(t)%seconds == 0 || Floor(clock(t), seconds) != Floor(clock(t.Add(-time.Second)), seconds)
}

// clock returns what the clock shows at t, as seconds since it showed 1970.
func clock(t time.Time) int64 {
	_, offset := t.Zone()
	return t.Unix() + int64(offset)
}
