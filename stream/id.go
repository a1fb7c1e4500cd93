package stream

import (
	"math"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/internal/engine"
)

// The ends of a stream, for [Stream.Range], [Stream.RevRange] and [Stream.Follow].
const (
	// Start lies before the first entry.
	Start = "-"
	// End lies behind the last entry.
	End = "+"
)

const (
	lowestID  = "0-0"
	highestID = "18446744073709551615-18446744073709551615"
)

var errNoID = engine.Invalid("an ID must be a time in Unix milliseconds, which a hyphen and a number may follow")

func parseID(id string) (millis, sequence uint64, err error) {
	first, second, hasSequence := strings.Cut(id, "-")
	millis, err = strconv.ParseUint(first, 10, 64)
	if err == nil && hasSequence {
		sequence, err = strconv.ParseUint(second, 10, 64)
	}
	if err != nil {
		return 0, 0, errNoID
	}
	return millis, sequence, nil
}

func checkID(id string) error {
	_, _, err := parseID(id)
	return err
}

// checkBound accepts an ID, or an end of the stream.
func checkBound(bound string) error {
	if bound == Start || bound == End {
		return nil
	}
	if checkID(bound) != nil {
		return engine.Invalid("a position must be an entry's ID, a time in Unix milliseconds, stream.Start or stream.End")
	}
	return nil
}

// beforeTime turns a time into the highest ID below it, and returns an ID as it is. XREAD would
// take the time for the ID of its first entry, and skip that one.
func beforeTime(position string) string {
	millis, err := strconv.ParseUint(position, 10, 64)
	if err != nil || millis == 0 {
		return position
	}
	return strconv.FormatUint(millis-1, 10) + "-" + strconv.FormatUint(math.MaxUint64, 10)
}

// nextID returns the lowest ID above one that the server has given, if there is one.
func nextID(id string) string {
	millis, sequence, _ := parseID(id)
	switch {
	case id == highestID:
		return id
	case sequence == math.MaxUint64:
		return strconv.FormatUint(millis+1, 10) + "-0"
	}
	return strconv.FormatUint(millis, 10) + "-" + strconv.FormatUint(sequence+1, 10)
}
