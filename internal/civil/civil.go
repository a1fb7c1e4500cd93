// Package civil numbers calendar days, whose length daylight saving changes.
package civil

import "time"

const secondsPerDay = 24 * 60 * 60

// Day returns the number of t's date in its own zone; 1970-01-01 is 0.
func Day(t time.Time) int64 {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// Start returns the first moment of a day in zone.
func Start(day int64, zone *time.Location) time.Time {
	year, month, date := time.Unix(day*secondsPerDay, 0).UTC().Date()
	t := time.Date(year, month, date, 0, 0, 0, 0, zone)
	if Day(t) < day { // the clocks skipped midnight
		_, t = t.ZoneBounds()
	}
	return t
}
