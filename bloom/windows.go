package bloom

import (
	"context"
	"math"

	"github.com/rediskit/rediskit/internal/window"
)

// itemCost is what an item costs in a script, as bytes of a window moved in the
// same time.
const itemCost = 1000

// windowsPay reports whether it is cheaper to move the whole filter than n items.
func (h header) windowsPay(n int) bool { return int64(n)*itemCost*int64(h.layers) >= h.start(h.layers) }

// lookUpByWindows looks all of b up in the bitmap whose header was just read.
func (j job) lookUpByWindows(ctx context.Context, h header, b *batch) error {
	b.hash()
	absent, err := j.absent(ctx, h, 0, h.layers, b, b.all())
	if err != nil {
		return err
	}
	for i := range b.flags {
		b.flags[i] = true
	}
	for _, i := range absent {
		b.flags[i] = false
	}
	// The windows count only if they came from the filter that is still there.
	after, _, err := inspect(ctx, j.handle, j.name)
	if err == nil && (after.id != h.id || after.state != ready) {
		return errReplaced
	}
	return err
}

// absent keeps, in place, those of items that are in none of the layers from first up to end.
// The occurrences of one item stay in their order.
func (j job) absent(ctx context.Context, h header, first, end int, b *batch, items []int32) ([]int32, error) {
	for n := end - 1; n >= first; n-- {
		l, start := h.plan[n], h.start(n)
		windows := h.windows(n, b, items)
		items = items[:0]
		err := j.read(ctx, windows, func(w window.Window, data string) bool {
			skipped := uint32(w.Offset - start)
			for i, d := range b.digestsOf(w.Items) {
				if !l.has(data[l.offset(d)-skipped:], d) {
					items = append(items, i)
				}
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// windows sorts items into the windows of layer n. Their Items are indexes into b.
func (h header) windows(n int, b *batch, items []int32) []window.Window {
	l, at := h.plan[n], make([]uint32, len(items))
	for k, i := range items {
		at[k] = l.offset(b.digests[i])
	}
	windows, _ := window.Plan(at, h.start(n), int(l.blockSize), math.MaxInt32)
	for _, w := range windows {
		for n, k := range w.Items {
			w.Items[n] = items[k]
		}
	}
	return windows
}

// read passes each window to see, with all its bytes, until see returns false.
func (j job) read(ctx context.Context, windows []window.Window, see func(w window.Window, data string) bool) error {
	short := false
	target := window.Target{Handle: j.handle, Name: j.name}
	err := target.Read(ctx, windows, func(w window.Window, data string) bool {
		short = int64(len(data)) != w.Length
		return !short && see(w, data)
	})
	if short {
		return errReplaced
	}
	return err
}
