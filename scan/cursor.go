package scan

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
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
			return nil, engine.Invalid("Options.From is %q, which no scan has given", c)
		}
		p[id] = position{cursor, at == "end"}
	}
	return p, nil
}

//go:embed identify.lua
var identifyLua string

var identifyScript = engine.NewScript(identifyLua)

func identify(ctx context.Context, pinned *engine.Client, layout string) (string, error) {
	return engine.NewOp(pinned, identifyScript.Request("scan", engine.Read, nil, 0, layout), reply.String).Run(ctx)
}
