// Package window reads and changes many places of one large string by fetching
// whole stretches of it. Where places lie close together, that is far cheaper
// than a command for each. Bit sets and bitmap Bloom filters use it.
package window

import (
	"context"
	_ "embed"
	"math/rand/v2"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

const (
	// Size is the most bytes in a window.
	Size = 64 << 10
	// Depth is the number of windows in a round trip.
	Depth = 4

	overhead = 4 << 10 // the fixed cost of a window, as bytes moved in the same time
	attempts = 5       // at a window that others keep changing
)

// Window is a stretch of a string and the items that fall in it.
type Window struct {
	Offset, Length int64
	Items          []int32 // indexes of the items, in rising order
}

// Plan sorts items into windows. Item i lies in the byte at[i]. It returns the windows that
// pay, if one item by itself costs as much as moving itemCost bytes, and the remaining items.
func Plan(at []uint32, itemCost int) (dense []Window, sparse []int32) {
	if len(at) == 0 {
		return nil, nil
	}
	low, high := at[0], at[0]
	for _, a := range at {
		low, high = min(low, a), max(high, a)
	}
	first := low / Size
	next := make([]int32, high/Size-first+1) // for each window its count, then its place in sorted
	for _, a := range at {
		next[a/Size-first]++
	}

	sorted, placed := make([]int32, len(at)), int32(0)
	for n, count := range next {
		start := int64(first+uint32(n)) * Size
		from, to := max(start, int64(low)), min(start+Size, int64(high)+1)
		next[n] = -1
		if int64(count)*int64(itemCost) >= to-from+overhead {
			dense = append(dense, Window{from, to - from, sorted[placed : placed+count]})
			next[n], placed = placed, placed+count
		}
	}
	sparse = sorted[placed:placed]
	for i, a := range at {
		if place := &next[a/Size-first]; *place < 0 {
			sparse = append(sparse, int32(i))
		} else {
			sorted[*place] = int32(i)
			*place++
		}
	}
	return dense, sparse
}

// Target is a string and the operation that works on it.
type Target struct {
	Handle *client.Handle
	Name   string
	Effect engine.Effect // of a write
}

type fetched struct {
	Window
	data string
}

// Read passes each window to see, with its bytes. These are fewer where the
// string ends early. It stops when see returns false.
func (t *Target) Read(ctx context.Context, windows []Window, see func(w Window, data string) bool) error {
	more := true
	return handle.RunAll(ctx, t.Handle, Depth, func(yield func(client.Op[fetched]) bool) {
		for _, w := range windows {
			if !more || !yield(handle.Op(t.fetch(w), func(r any) (fetched, error) {
				data, err := reply.Text(r)
				return fetched{w, data}, err
			})) {
				return
			}
		}
	}, func(f fetched) { more = more && see(f.Window, f.data) })
}

// fetch drafts a read that reaches the master: a replica or a cache may be behind.
func (t *Target) fetch(w Window) handle.Draft {
	if handle.Client(t.Handle).Conn().ReplicaReads {
		return handle.Script(t.Handle, t.Name, engine.Read, fetchScript, w.Offset, w.Offset+w.Length-1)
	}
	d := handle.Read(t.Handle, t.Name, "getrange", w.Offset, w.Offset+w.Length-1)
	d.Fresh = true
	return d
}

var (
	//go:embed fetch.lua
	fetchLua string
	//go:embed swap.lua
	swapLua string

	fetchScript = engine.NewScript(fetchLua)
	swapScript  = engine.NewExpiringScript(swapLua)
)

// Update lets change edit each window, padded with zeros, and writes it back if
// nobody has written there meanwhile. Otherwise change gets it again. Update
// returns the items of the windows that it has given up on.
func (t *Target) Update(ctx context.Context, windows []Window, change func(w Window, data []byte)) (left []int32, err error) {
	type result struct {
		Window
		swapped bool
	}
	for attempt := 0; attempt < attempts && len(windows) > 0; attempt++ {
		var (
			again   []Window
			readErr error
		)
		// Writers that went in the same order would meet at every window.
		rand.Shuffle(len(windows), func(i, j int) { windows[i], windows[j] = windows[j], windows[i] })
		writes := func(yield func(client.Op[result]) bool) {
			readErr = t.Read(ctx, windows, func(w Window, old string) bool {
				data := make([]byte, w.Length)
				copy(data, old)
				change(w, data)
				if string(data) == old {
					return true
				}
				d := handle.Script(t.Handle, t.Name, t.Effect, swapScript, w.Offset, old, data)
				return yield(handle.Op(d, func(r any) (result, error) {
					swapped, err := reply.Bool(r)
					return result{w, swapped}, err
				}))
			})
		}
		err := handle.RunAll(ctx, t.Handle, Depth, writes, func(r result) {
			if !r.swapped {
				again = append(again, r.Window)
			}
		})
		if err != nil {
			return nil, err
		}
		if readErr != nil {
			return nil, readErr
		}
		windows = again
	}
	for _, w := range windows {
		left = append(left, w.Items...)
	}
	return left, nil
}
