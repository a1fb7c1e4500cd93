package handle

import (
	"context"
	"fmt"
	"strconv"

	"github.com/rediskit/rediskit/internal/engine"
)

// Spread says that h's data lies in n further keys, as the shards of a Bloom filter
// do. Delete, Expire and their like then reach all of them. Call it on a new handle.
func Spread(h *Handle, n int) { h.parts = n }

// Part returns a handle like h for its part number i. The names are a stored format.
func Part(h *Handle, i int) *Handle {
	part := *h
	part.key, part.parts = h.key+":"+strconv.Itoa(i)+"/"+strconv.Itoa(h.parts), 0
	return &part
}

// Head returns a handle like h for its own key alone.
func Head(h *Handle) *Handle {
	head := *h
	head.parts = 0
	return &head
}

// whole drafts a command that must reach all of h, which one command cannot if h
// has parts.
func whole(h *Handle, name string, effect engine.Effect, command any, args ...any) Draft {
	d := bare(h, name, effect, command, args...)
	if h.parts > 0 {
		d.err = fmt.Errorf("%w: in one command, for a handle with shards", engine.ErrUnsupported)
	}
	return d
}

// everywhere runs op on h's key and its parts, and reports whether any gave true.
func (h *Handle) everywhere(ctx context.Context, op func(*Handle) engine.Op[bool]) (bool, error) {
	if h.parts == 0 {
		return op(h).Run(ctx)
	}
	spread, some := *h, false
	err := engine.Stream(ctx, h.client, engine.MaxTripCalls, func(yield func(engine.Op[bool]) bool) {
		for i := range spread.parts {
			if !yield(op(Part(&spread, i))) {
				return
			}
		}
		yield(op(Head(&spread)))
	}, func(result bool) { some = some || result })
	return some && err == nil, err
}
