package bloom

import (
	"context"
	"math"
	"slices"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/window"
)

// itemCost is what an item costs in a script, as bytes of a window moved in the
// same time.
const itemCost = 1000

// windowsPay reports whether it is cheaper to move the whole filter than n items.
func (h header) windowsPay(n int) bool {
	return n > scriptItems && int64(n)*itemCost*int64(h.layers) >= h.start(h.layers)
}

// bitmap does j on the bitmap filter whose header was just read.
func (j job) bitmap(ctx context.Context, h header, b *batch) error {
	j.id = h.id
	if !h.windowsPay(len(b.data)) {
		_, err := j.script(ctx, b, b.all(), false)
		return err
	}
	b.digests = make([]digest, len(b.data))
	for i, data := range b.data {
		b.digests[i] = digestOf(data)
	}
	if j.add {
		return j.addWindows(ctx, h, b)
	}

	absent, err := j.absent(ctx, h, h.layers, b, b.all())
	if err != nil {
		return err
	}
	// The windows count only if they came from the filter that is still there.
	if after, _, err := inspect(ctx, j.handle, j.name); err != nil {
		return err
	} else if after.id != h.id {
		return errReplaced
	}
	for i := range b.flags {
		b.flags[i] = true
	}
	for _, i := range absent {
		b.flags[i] = false
	}
	return nil
}

func (j job) target(h header) *window.Target {
	return &window.Target{Handle: j.handle, Name: j.name, Effect: engine.Once, Guard: h.guard(), GuardAt: idAt}
}

// windows sorts items into the windows of layer n. It also returns where each
// item's block lies within the layer.
func (h header) windows(n int, b *batch, items []int32) ([]window.Window, []uint32) {
	l, at := h.plan[n], make([]uint32, len(items))
	for k, i := range items {
		at[k] = l.offset(b.digests[i])
	}
	windows, _ := window.Plan(at, h.start(n), int(l.blockSize), math.MaxInt32)
	return windows, at
}

// absent removes from items, in place, those that are in one of the first layers.
func (j job) absent(ctx context.Context, h header, layers int, b *batch, items []int32) ([]int32, error) {
	for n, l := range slices.Backward(h.plan[:layers]) {
		windows, at := h.windows(n, b, items)
		start, cut := h.start(n), false
		err := j.target(h).Read(ctx, windows, func(w window.Window, data string) bool {
			if cut = int64(len(data)) != w.Length; cut {
				return false
			}
			for _, k := range w.Items {
				if l.has(data[start+int64(at[k])-w.Offset:], b.digests[items[k]]) {
					items[k] = -1
				}
			}
			return true
		})
		if cut {
			return nil, errReplaced
		} else if err != nil {
			return nil, err
		}
		items = slices.DeleteFunc(items, func(i int32) bool { return i < 0 })
	}
	return items, nil
}

// addWindows fills layer after layer. It takes items in their order, as many as it
// has reserved room for, so that all windows of a layer fill evenly.
func (j job) addWindows(ctx context.Context, h header, b *batch) (err error) {
	pending, sifted := b.all(), false
	for err == nil && len(pending) > 0 {
		switch {
		case !h.windowsPay(len(pending)):
			_, err = j.script(ctx, b, pending, false)
			return err

		case !sifted && int64(len(pending)) > h.room:
			// Items that are present, or repeated, must not make the filter grow.
			pending, err = j.absent(ctx, h, h.layers, b, pending)
			pending, sifted = b.distinct(pending), true
			if err == nil {
				_, h, err = j.reserve(ctx, h, 0, 0)
			}

		case h.room < scriptItems:
			// The script uses up the layer and adds the next.
			if _, err = j.script(ctx, b, pending[:scriptItems], false); err == nil {
				pending = pending[scriptItems:]
				_, h, err = j.reserve(ctx, h, 0, 0)
			}

		default:
			var taken int
			if taken, h, err = j.reserve(ctx, h, len(pending), 0); err == nil && taken > 0 {
				h, err = j.addReserved(ctx, h, b, pending[:taken])
				pending = pending[taken:]
			}
		}
	}
	return err
}

// addReserved adds items to the last layer, in which room for them is reserved,
// and returns the header after that.
func (j job) addReserved(ctx context.Context, h header, b *batch, items []int32) (header, error) {
	reserved, last := len(items), h.layers-1
	items, err := j.absent(ctx, h, last, b, items)
	if err != nil {
		return h, err
	}

	l, start := h.plan[last], h.start(last)
	windows, at := h.windows(last, b, items)
	left, err := j.target(h).Update(ctx, windows, func(w window.Window, data []byte) {
		for _, k := range w.Items {
			b.flags[items[k]] = l.set(data[start+int64(at[k])-w.Offset:], b.digests[items[k]])
		}
	})
	if err != nil {
		return h, err
	}

	// What others kept changing, or have sealed, goes item by item.
	for n, k := range left {
		left[n], b.flags[items[k]] = items[k], false
	}
	byWindows := b.count(items)
	j.prepaid = h.layers
	if _, err = j.script(ctx, b, left, false); err != nil {
		return h, err
	}
	_, h, err = j.reserve(ctx, h, byWindows+b.count(left)-reserved, byWindows)
	return h, err
}

// reserve calls room.lua for the last layer of h, and returns the header after it.
func (j job) reserve(ctx context.Context, h header, room, added int) (taken int, after header, err error) {
	d := handle.Script(j.handle, j.name, engine.Once, roomScript, nil, h.id, h.layers, room, added)
	after, err = handle.Op(d, func(r any) (h header, err error) {
		var n int64
		n, h, err = numberAndHeader(r)
		taken = int(n)
		return h, err
	}).Run(ctx)
	return taken, after, err
}

func numberAndHeader(r any) (n int64, h header, err error) {
	pair, err := reply.Tuple(r, 2)
	if err != nil {
		return 0, h, err
	}
	n, err = reply.Int(pair[0])
	if data, _ := pair[1].(string); data != "" && err == nil {
		h, err = parseHeader(data)
	}
	return n, h, err
}

func (b *batch) count(items []int32) (n int) {
	for _, i := range items {
		if b.flags[i] {
			n++
		}
	}
	return n
}

// distinct removes from items, in place, all but the first of each digest.
func (b *batch) distinct(items []int32) []int32 {
	seen := make(map[digest]struct{}, len(items))
	return slices.DeleteFunc(items, func(i int32) bool {
		before := len(seen)
		seen[b.digests[i]] = struct{}{}
		return len(seen) == before
	})
}
