package bloom

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/window"
)

// A bulk add reserves nothing. It reads the windows of the last layer, sets bits in them, and
// writes them back with fill.lua, which counts the new items in the same step. Two limits keep
// the error rate. The count bounds the layer as a whole. The bits that a window has set bound
// that window, which matters when several calls race, or one stops half-way.

// wholeRounds is how many rounds may lose a race before blocks are written one by one.
const wholeRounds = 2

// addByWindows adds all of b to the bitmap whose header was just read, in rounds.
func (j job) addByWindows(ctx context.Context, h header, b *batch) error {
	b.prepareWindows()
	b.left = perItem(b, b.left)
	clear(b.flags) // it may be the second attempt at b
	var sifted, lostRaces, fullLayer int
	for len(b.pending) > 0 {
		var err error
		h, err = j.layers(ctx, h.id, fullLayer, engine.Expiry{})
		if err != nil {
			return err
		}
		if h.layers == fullLayer {
			return ErrFull
		}
		// Layers before the last never change, so each is read once.
		if err := j.sift(ctx, h, sifted, h.layers-1, b); err != nil {
			return err
		}
		sifted = h.layers - 1

		r := round{job: j, header: h, batch: b, byBlocks: lostRaces >= wholeRounds}
		if err := r.run(ctx); err != nil {
			return err
		}
		tried := len(b.pending)
		b.pending = slices.DeleteFunc(b.pending, func(i int32) bool { return !b.left[i] })
		fullLayer = 0
		if r.lostRace {
			lostRaces++
		} else if h.free() == 0 || len(b.pending) == tried {
			fullLayer = h.layers
		}
	}
	// What was found present counts only if it is the same filter still.
	_, err := j.layers(ctx, h.id, 0, handle.Of(j.handle).Expiry())
	return err
}

// layers returns the header of the filter that has id. It first adds a layer if the last has
// the number full, counted from 1.
func (j job) layers(ctx context.Context, id string, full int, expiry engine.Expiry) (header, error) {
	d := handle.Script(j.handle, j.name, engine.Guarded, layersScript, j.ticket(id), full)
	d.Expiry = expiry
	return handle.Send(ctx, handle.Op(d, func(r any) (header, error) {
		data, err := reply.String(r)
		if err != nil || data == "" {
			return header{}, reply.Unexpected(r)
		}
		if data[0] == yes {
			j.reportGrowth(ctx)
		}
		return parseHeader(data[1:])
	}))
}

// round is one attempt to add the pending items to the last layer.
type round struct {
	job
	header   header
	batch    *batch
	byBlocks bool

	lostRace bool // others have changed some bytes, or taken the room
}

func (r *round) run(ctx context.Context) error {
	windows := r.batch.windows(r.header, r.header.layers-1)
	clear(r.batch.left)
	// Writers that went in the same order would meet at every window.
	rand.Shuffle(len(windows), func(i, j int) { windows[i], windows[j] = windows[j], windows[i] })

	free, unseen := r.header.free(), int64(len(r.batch.pending))
	var readErr error
	writes := func(yield func(client.Op[struct{}]) bool) {
		readErr = r.read(ctx, windows, func(w window.Window, old string) bool {
			// Where not all items fit, each window gets its share, so that they fill evenly.
			share := free * int64(len(w.Items)) / unseen
			e := r.edit(w, old, share)
			free -= e.added
			unseen -= int64(len(w.Items))
			// A Build writes even what it has not changed. Bits that it took for present may be
			// another's, and only a step of its own shows later that the server still has them.
			return e.added == 0 && r.trail == nil || yield(r.write(e))
		})
	}
	return cmp.Or(handle.RunAll(ctx, r.handle, window.Depth, writes, nil), readErr)
}

// edit is a window in which items were set.
type edit struct {
	window.Window
	old   string
	data  []byte
	added int64
	room  int64 // what the layer would take if all of it were as full as this window
}

// edit sets up to most new items in a window, and flags them.
func (r *round) edit(w window.Window, old string, most int64) *edit {
	l, flags := r.last(), r.batch.flags
	e := &edit{Window: w, old: old, data: []byte(old)}
	spare := l.spare(e.data, r.header.rate)
	most = min(most, spare)
	skipped := r.skipped(w)
	for i, d := range r.batch.digestsOf(w.Items) {
		block := e.data[l.offset(d)-skipped:]
		switch {
		case e.added == most:
			r.batch.left[i] = !holds(l, block, d)
		case l.set(block, d):
			flags[i] = true
			e.added++
		}
	}
	e.room = (spare - e.added) * l.size() / w.Length
	return e
}

func (r *round) last() layer { return r.header.plan[r.header.layers-1] }

// skipped returns how many bytes of the last layer lie before w.
func (r *round) skipped(w window.Window) uint32 {
	return uint32(w.Offset - r.header.start(r.header.layers-1))
}

// write sends an edit as one patch, or as one for each block where that sends less to the
// replicas, or where whole windows have lost their races.
func (r *round) write(e *edit) client.Op[struct{}] {
	l, b := r.last(), r.batch
	// A script replicates about 32 bytes for each probe of an item.
	width := e.Length
	if r.byBlocks || e.added*32*int64(l.probes) < e.Length {
		width = int64(l.blockSize)
	}
	skipped := r.skipped(e.Window)
	patchOf := func(i int32) int64 { return int64(l.offset(b.digests[i])-skipped) / width }

	added := map[int64]int64{0: e.added} // by patch
	if width < e.Length {
		clear(added)
		for _, i := range e.Items {
			if b.flags[i] {
				added[patchOf(i)]++
			} else if r.trail != nil {
				added[patchOf(i)] += 0 // a patch that only checks
			}
		}
	}
	patches := slices.Sorted(maps.Keys(added))
	args := []any{r.ticket(r.header.id), r.header.layers, e.room}
	for _, patch := range patches {
		from, to := patch*width, (patch+1)*width
		args = append(args, e.Offset+from, added[patch], e.old[from:to], e.data[from:to])
	}

	return handle.Op(handle.Script(r.handle, r.name, r.effect, fillScript, args...), func(answer any) (struct{}, error) {
		written, err := reply.String(answer)
		if err != nil || len(written) != len(patches) {
			return struct{}{}, reply.Unexpected(answer)
		}
		if !strings.Contains(written, "\x00") {
			return struct{}{}, nil
		}
		r.lostRace = true
		for _, i := range e.Items {
			n, sent := slices.BinarySearch(patches, patchOf(i))
			if sent && written[n] == 0 {
				b.flags[i] = false
				b.left[i] = true
			}
		}
		return struct{}{}, nil
	})
}
