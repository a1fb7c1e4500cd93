package bloom

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// hints remembers what recently used keys held, for handles old and new. Keys that collide
// only cost each other the benefit.
var (
	hints    [1024]atomic.Uint64
	hintSeed = maphash.MakeSeed()
)

type hint struct {
	slot *atomic.Uint64
	tag  uint64 // its lowest byte is free for what the key held
}

func hintFor(h *client.Handle) hint {
	type place struct {
		conn *engine.Conn
		key  string
	}
	sum := maphash.Comparable(hintSeed, place{handle.Client(h).Conn(), h.Key()})
	return hint{&hints[sum>>54], sum &^ 0xff}
}

// load returns isBitmap, isNative, or isStaged, which also stands for a key that is not known.
func (h hint) load() byte {
	stored := h.slot.Load()
	if stored&^0xff != h.tag {
		return isStaged
	}
	return byte(stored)
}

// store takes the first byte of a script's reply.
func (h hint) store(kind byte) {
	if kind == hasGrown || kind == areBlocks {
		kind = isBitmap
	}
	h.slot.Store(h.tag | uint64(kind))
}
