package bloom

import (
	"context"

	"github.com/rediskit/rediskit/internal/window"
)

// itemCost is what an item costs in a script, as bytes of a window moved in the
// same time.
const itemCost = 1000

// windowsPay reports whether it is cheaper to move the whole filter than n items.
func (h header) windowsPay(n int) bool { return int64(n)*itemCost*int64(h.layers) >= h.start(h.layers) }

// lookUpByWindows looks all of b up in the bitmap whose header was just read.
func (j job) lookUpByWindows(ctx context.Context, h header, b *batch) error {
	b.prepareWindows()
	if err := j.sift(ctx, h, 0, h.layers, b); err != nil {
		return err
	}
	for i := range b.flags {
		b.flags[i] = true
	}
	for _, i := range b.pending {
		b.flags[i] = false
	}
	// The windows count only if they came from the filter that is still there.
	after, _, err := inspect(ctx, j.handle, j.name)
	if err == nil && (after.id != h.id || after.state != ready) {
		return errReplaced
	}
	return err
}

// sift leaves those of b's items pending that are in none of the layers from first up to end.
func (j job) sift(ctx context.Context, h header, first, end int, b *batch) error {
	for n := end - 1; n >= first; n-- {
		l, start := h.plan[n], h.start(n)
		absent := 0
		err := j.read(ctx, b.windows(h, n), func(w window.Window, data string) bool {
			absent += b.keepAbsent(b.pending[absent:], w.Items, l, uint32(w.Offset-start), data)
			return true
		})
		if err != nil {
			return err
		}
		b.pending = b.pending[:absent]
	}
	return nil
}

// keepAbsent copies to kept those of items that are not in data, which is a window that starts
// skipped bytes into l. It returns how many they are.
func (b *batch) keepAbsent(kept, items []int32, l layer, skipped uint32, data string) (n int) {
	for i, d := range b.digestsOf(items) {
		// Storing every item needs no branch, which the benchmark's bulk lookups would mispredict.
		kept[n] = i
		n += int(asByte(!holds(l, data[l.offset(d)-skipped:], d)))
	}
	return n
}

func asByte(flag bool) byte {
	if flag {
		return 1
	}
	return 0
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
