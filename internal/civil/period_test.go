package civil

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPeriodsFollowTheClock(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	const layout = "2006-01-02 15:04 MST"
	for _, c := range []struct {
		at         string
		length     time.Duration
		start, end string
	}{
		{"2026-07-01 12:30 CEST", 12 * time.Hour, "12:00 CEST", "00:00 CEST"},
		{"2026-03-29 01:30 CET", 12 * time.Hour, "00:00 CET", "12:00 CEST"},
		{"2026-03-29 11:30 CEST", 12 * time.Hour, "00:00 CET", "12:00 CEST"},
		{"2026-03-29 03:30 CEST", 2 * time.Hour, "03:00 CEST", "04:00 CEST"},
		{"2026-10-25 02:30 CEST", time.Hour, "02:00 CEST", "02:00 CET"},
		{"2026-10-25 02:30 CEST", 3 * time.Hour, "00:00 CEST", "03:00 CET"},
	} {
		at, err := time.ParseInLocation(layout, c.at, berlin)
		require.NoError(t, err)
		start, end := Period(at, c.length)
		assert.Equal(t, []string{c.start, c.end}, []string{start.Format("15:04 MST"), end.Format("15:04 MST")}, c.at)
	}
}

func TestPeriodsLeaveNoGap(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana", "Asia/Kathmandu"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for _, length := range []time.Duration{90 * time.Minute, 2 * time.Hour, 12 * time.Hour} {
			at, _ := Period(time.Date(2028, 1, 1, 0, 0, 0, 0, zone), length)
			for at.Year() < 2029 {
				start, end := Period(at, length)
				sameStart, sameEnd := Period(end.Add(-time.Second), length)
				if !start.Equal(at) || !end.After(at) || !sameStart.Equal(start) || !sameEnd.Equal(end) {
					t.Fatalf("%v at %v: from %v to %v, and at its end from %v to %v", length, at, start, end, sameStart, sameEnd)
				}
				at = end
			}
		}
	}
}
