package bloom

import (
	"context"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/window"
)

// batch is the encoded items of a pass that belong to one key, and their results. Its slices
// last for the whole call: new ones for each pass and layer would be garbage as large as these.
type batch struct {
	data  []string
	flags []bool

	// Only work by windows needs the rest. It knows an item by its index in data.
	digests []digest
	pending []int32  // the items that are still to be settled
	sorted  []int32  // those, by window
	window  []uint16 // of each pending item, while they are sorted
	left    []bool   // for each item, whether a round has neither added nor found it
}

// perItem returns s with an element for each item of b. The elements may have any value.
func perItem[E any](b *batch, s []E) []E {
	if cap(s) < len(b.data) {
		return make([]E, len(b.data), cap(b.data))
	}
	return s[:len(b.data)]
}

// prepareWindows hashes the items, and makes them all pending.
func (b *batch) prepareWindows() {
	b.digests = perItem(b, b.digests)
	b.pending = perItem(b, b.pending)
	b.sorted = perItem(b, b.sorted)
	b.window = perItem(b, b.window)
	for i, data := range b.data {
		b.digests[i] = digestOf(data)
		b.pending[i] = int32(i)
	}
}

// windows sorts the pending items into the windows of layer n. These are valid until the
// next call. The occurrences of one item stay in their order.
func (b *batch) windows(h header, n int) []window.Window {
	l := h.plan[n]
	next := make([]int32, l.size()/window.Size+1) // for each window its count, then its place in sorted
	for k, i := range b.pending {
		w := l.offset(b.digests[i]) / window.Size
		b.window[k] = uint16(w)
		next[w]++
	}

	var windows []window.Window
	var placed int32
	for w, count := range next {
		if count > 0 {
			from := int64(w) * window.Size
			length := min(window.Size, l.size()-from)
			windows = append(windows, window.Window{Offset: h.start(n) + from, Length: length, Items: b.sorted[placed : placed+count]})
		}
		next[w] = placed
		placed += count
	}
	for k, i := range b.pending {
		w := b.window[k]
		b.sorted[next[w]] = i
		next[w]++
	}
	return windows
}

// digestsOf yields items with their digests. These lie far apart, so it first copies some in
// a loop that lets the processor fetch many at once; the bulk cases of the benchmark show it.
func (b *batch) digestsOf(items []int32) iter.Seq2[int32, digest] {
	return func(yield func(int32, digest) bool) {
		var gathered [256]digest
		for some := range slices.Chunk(items, len(gathered)) {
			for n, i := range some {
				gathered[n] = b.digests[i]
			}
			for n, i := range some {
				if !yield(i, gathered[n]) {
					return
				}
			}
		}
	}
}

// inChunks sends b in commands of size items, depth in a round trip. The Op of a chunk sets its
// flags, and reports whether an item did not fit, which makes the result ErrFull.
func (j job) inChunks(ctx context.Context, b *batch, size, depth int, op func(chunk []string, flags []bool) client.Op[bool]) error {
	rest := b.flags
	ops := handle.Map(slices.Chunk(b.data, size), func(chunk []string) client.Op[bool] {
		flags := rest[:len(chunk)]
		rest = rest[len(chunk):]
		return op(chunk, flags)
	})
	anyFull := false
	err := handle.RunAll(ctx, j.handle, depth, ops, func(full bool) { anyFull = anyFull || full })
	if err == nil && anyFull {
		return ErrFull
	}
	return err
}
