package bloom

import (
	"context"
	"errors"
	"hash/maphash"
	"sync/atomic"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// many does j for all of b, by the cheapest way that the filter allows.
func (j job) many(ctx context.Context, b *batch) error {
	if len(b.data) <= scriptItems {
		return j.few(ctx, b)
	}
	h, _, err := inspect(ctx, j.handle, j.name)
	switch {
	case err != nil:
		return err
	case j.id != "" && h.id != j.id:
		return errReplaced
	case h.native() && j.direct():
		return j.native(ctx, b)
	case h.state == ready, h.state == loading && j.add:
		return j.bitmap(ctx, h, b)
	}
	_, err = j.script(ctx, b, b.all(), true)
	return err
}

// few takes one round trip. The script serves any filter; a hint from earlier
// calls saves it the items' bytes, or saves the script. A wrong hint fails before
// anything is written.
func (j job) few(ctx context.Context, b *batch) error {
	hint := hintFor(j.handle)
	known := hint.load()
	if known == Native && j.direct() {
		if err := j.native(ctx, b); !errors.Is(err, errReplaced) {
			return err
		}
	}
	native, err := j.script(ctx, b, b.all(), known != Bitmap)
	if errors.Is(err, errNeedItems) {
		native, err = j.script(ctx, b, b.all(), true)
	}
	hint.store(native)
	return err
}

func (j job) script(ctx context.Context, b *batch, indexes []int32, raw bool) (native bool, err error) {
	j.onClient = !j.add
	return scripted(ctx, j.handle, b, indexes, scriptItems, raw, j.draft)
}

// direct reports whether plain BF.* commands can do j.
func (j job) direct() bool {
	return j.id == "" && (!j.add || handle.Of(j.handle).Expiry().Mode == engine.Plain)
}

// hints remembers which back end recently used keys had, for handles old and new.
// Keys that collide only cost each other the benefit.
var (
	hints    [1024]atomic.Uint64
	hintSeed = maphash.MakeSeed()
)

type hint struct {
	slot *atomic.Uint64
	tag  uint64 // its lowest bit is free for the back end
}

func hintFor(h *client.Handle) hint {
	type place struct {
		conn *engine.Conn
		key  string
	}
	sum := maphash.Comparable(hintSeed, place{handle.Client(h).Conn(), h.Key()})
	return hint{&hints[sum>>54], sum &^ 1}
}

func (h hint) load() Backend {
	switch h.slot.Load() {
	case h.tag:
		return Bitmap
	case h.tag | 1:
		return Native
	}
	return ""
}

func (h hint) store(native bool) {
	if native {
		h.tag |= 1
	}
	h.slot.Store(h.tag)
}
