package convert

import (
	"cmp"
	"errors"
	"regexp"
	"time"
)

var (
	asTime = marshaling(formatTime, parseTime)
	asUTC  = marshaling(formatUTC, parseTime)
)

func formatTime(t *time.Time) ([]byte, error) {
	// RFC 3339 would drop the seconds of an offset, and so move the instant.
	if _, offset := t.Zone(); offset%60 != 0 {
		return formatUTC(t)
	}
	return t.MarshalText()
}

func formatUTC(t *time.Time) ([]byte, error) { return t.UTC().MarshalText() }

// timestamp matches what other clients write in place of RFC 3339. It captures the
// date, the time of day, and the hours and minutes of the offset. A zone's name
// alone does not match, except for UTC: CST, for one, is several zones.
var timestamp = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d(?:[.,]\d+)?) ?` +
	`(?:[Zz]|UTC|([+-]\d\d)(?::?(\d\d)` +
	`(?: [A-Za-z+-][^ =]*)?(?: m=[+-][\d.]+)?` + // Time.String adds a name and a monotonic reading
	`)?)$`)

// errTime replaces the errors of package time, which quote their input.
var errTime = errors.New("not a valid date and time with an offset from UTC, such as 2006-01-02T15:04:05+07:00")

func parseTime(into *time.Time, data []byte) error {
	if into.UnmarshalText(data) == nil {
		return nil
	}
	match := timestamp.FindStringSubmatch(string(data))
	if match == nil {
		return errTime
	}
	offset := "Z"
	if match[3] != "" {
		offset = match[3] + ":" + cmp.Or(match[4], "00")
	}
	if into.UnmarshalText([]byte(match[1]+"T"+match[2]+offset)) != nil {
		return errTime
	}
	return nil
}
