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
	b.hash()
	if j.add {
		return j.addWindows(ctx, h, b)
	}

	if _, err := j.absent(ctx, h, h.layers, b, b.all()); err != nil {
		return err
	}
	// The windows count only if they came from the filter that is still there.
	after, _, err := inspect(ctx, j.handle, j.name)
	if err == nil && after.id != h.id {
		return errReplaced
	}
	return err
}

func (j job) target(h header) *window.Target {
	return &window.Target{Handle: j.handle, Name: j.name, Effect: j.effect, Guard: h.guard(), GuardAt: idAt}
}

// windows sorts items into the windows of layer n. Their Items are indexes into b.
func (h header) windows(n int, b *batch, items []int32) []window.Window {
	l, at := h.plan[n], make([]uint32, len(items))
	for k, i := range items {
		at[k] = l.offset(b.digests[i])
	}
	windows, _ := window.Plan(at, h.start(n), int(l.blockSize), math.MaxInt32)
	if len(items) < len(b.digests) {
		for _, w := range windows {
			for n, k := range w.Items {
				w.Items[n] = items[k]
			}
		}
	}
	return windows
}

// absent removes from items, in place, those that are in one of the first layers.
func (j job) absent(ctx context.Context, h header, layers int, b *batch, items []int32) ([]int32, error) {
	for n := layers - 1; n >= 0; n-- {
		l, start, cut := h.plan[n], h.start(n), false
		err := j.target(h).Read(ctx, h.windows(n, b, items), func(w window.Window, data string) bool {
			if cut = int64(len(data)) != w.Length; cut {
				return false
			}
			skipped := uint32(w.Offset - start)
			for k, d := range b.gather(w.Items) {
				b.flags[w.Items[k]] = l.has(data[l.offset(d)-skipped:], d)
			}
			return true
		})
		if cut {
			return nil, errReplaced
		} else if err != nil {
			return nil, err
		}
		// A lookup keeps the flags as its result; for an add, a present item is not new.
		kept := 0
		for _, i := range items {
			items[kept] = i
			if !b.flags[i] {
				kept++
			}
			b.flags[i] = b.flags[i] && !j.add
		}
		items = items[:kept]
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
			if err = ctx.Err(); err != nil {
				return err
			}
			// Room that is reserved and then abandoned is lost. Where no layer can follow,
			// the pass is finished, so that a cancel does not make the filter full.
			ctx := ctx
			if h.layers == len(h.plan) {
				ctx = context.WithoutCancel(ctx)
			}
			var taken int
			if taken, h, err = j.reserve(ctx, h, len(pending), 0); err == nil && taken > 0 {
				var left []int32
				left, h, err = j.addReserved(ctx, h, b, pending[:taken])
				pending = pending[taken-len(left):]
				copy(pending, left)
			}
		}
	}
	return err
}

// addReserved adds items to the last layer, in which room for them is reserved. It
// returns those that it could not add because the layer was sealed, and the new header.
func (j job) addReserved(ctx context.Context, h header, b *batch, items []int32) ([]int32, header, error) {
	reserved, last := len(items), h.layers-1
	items, err := j.absent(ctx, h, last, b, items)
	if err != nil {
		return nil, h, err
	}

	l, start := h.plan[last], h.start(last)
	left, sealed, err := j.target(h).Update(ctx, h.windows(last, b, items), func(w window.Window, data []byte) {
		skipped := uint32(w.Offset - start)
		for k, d := range b.gather(w.Items) {
			// A window that was sent again may show its own bits, which have taken room.
			i := w.Items[k]
			b.flags[i] = l.set(data[l.offset(d)-skipped:], d) || b.flags[i] && j.effect == engine.Guarded
		}
	})
	if err != nil {
		return nil, h, err
	}
	for _, i := range left {
		b.flags[i] = false
	}
	slices.Sort(left)
	byWindows := b.count(items)

	// What others kept changing goes item by item, into the room that is reserved.
	if !sealed {
		j.prepaid = h.layers
		if _, err = j.script(ctx, b, left, false); err != nil {
			return nil, h, err
		}
		reserved, left = reserved-b.count(left), nil
	}
	_, h, err = j.reserve(ctx, h, byWindows-reserved, byWindows)
	return left, h, err
}

// reserve calls room.lua for the last layer of h, and returns the header after it.
func (j job) reserve(ctx context.Context, h header, room, added int) (taken int, after header, err error) {
	d := handle.Script(j.handle, j.name, engine.Once, roomScript, h.id, h.layers, room, added)
	after, err = handle.Send(ctx, handle.Op(d, func(r any) (h header, err error) {
		var n int64
		n, h, err = numberAndHeader(r)
		taken = int(n)
		return h, err
	}))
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
