package scan

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/internal/engine"
)

// Cursor is a place in a scan, as text that can be stored. The empty Cursor is
// the start.
type Cursor string

// positions says, by server identity, how far each node has been scanned. As a
// Cursor it reads "identity:cursor,identity:end".
type positions map[string]position

type position struct {
	cursor uint64
	done   bool
}

func (p positions) cursor() Cursor {
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(p)) {
		at := "end"
		if !p[id].done {
			at = strconv.FormatUint(p[id].cursor, 10)
		}
		parts = append(parts, id+":"+at)
	}
	return Cursor(strings.Join(parts, ","))
}

func parseCursor(c Cursor) (positions, error) {
	p := positions{}
	for part := range strings.FieldsFuncSeq(strings.TrimSpace(string(c)), func(r rune) bool { return r == ',' }) {
		id, at, _ := strings.Cut(part, ":")
		cursor, err := strconv.ParseUint(at, 10, 64)
		if id == "" || err != nil && at != "end" {
			return nil, engine.Invalid("Options.From is not a cursor that a scan has given")
		}
		p[id] = position{cursor, at == "end"}
	}
	return p, nil
}
