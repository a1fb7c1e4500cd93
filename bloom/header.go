package bloom

import (
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/rediskit/rediskit/client"
)

// The header of format version 1. docs/formats.md describes it, and header.lua
// reads it on the server.
const (
	magic   = "rkbloom"
	version = 1

	versionAt  = 7
	stateAt    = 8
	idAt       = 9
	layersAt   = 17
	roomAt     = 18
	itemsAt    = 22
	checksumAt = 28
	rateAt     = 36 // the checksum covers everything from here on
	shardsAt   = 44
	plannedAt  = 46
	planAt     = 56
	headerSize = 256

	layerBytes = 10
	maxLayers  = (headerSize - planAt) / layerBytes
)

// The states of a key.
const (
	ready    = 'b' // a bitmap filter
	loading  = 'l' // a bitmap filter that Build is filling
	staged   = 'n' // only a header: Build is filling a native filter at a helper key
	sharded  = 's' // only a header: the filter is in its shards
	creating = 'c' // like sharded, while Create makes the shards
)

// header is the start of a bitmap filter. The zero header stands for a native filter.
type header struct {
	state  byte
	id     string // tells this creation from others at the same key
	layers int    // how many of the plan exist; all but the last never change
	room   int64  // how many more items the last layer takes
	items  int64
	rate   float64
	shards int
	plan   []layer
}

func newID() string { return string(binary.BigEndian.AppendUint64(nil, rand.Uint64())) }

func (h header) native() bool { return h.state == 0 }

// heads reports whether the key only heads the shards of a filter.
func (h header) heads() bool { return h.state == sharded || h.state == creating }

// free returns how many more items the layers take by their count. It is more than room
// after a bulk add that filled only some windows.
func (h header) free() int64 {
	free := -h.items
	for _, l := range h.plan[:h.layers] {
		free += int64(l.capacity)
	}
	return max(free, 0)
}

// start returns the offset of layer n, or for n = h.layers the length of the string.
func (h header) start(n int) int64 {
	offset := int64(headerSize)
	for _, l := range h.plan[:n] {
		offset += l.size()
	}
	return offset
}

func (h header) encode() string {
	b := make([]byte, headerSize)
	copy(b, magic)
	b[versionAt], b[stateAt], b[layersAt], b[plannedAt] = version, h.state, byte(h.layers), byte(len(h.plan))
	copy(b[idAt:layersAt], h.id)
	binary.BigEndian.PutUint64(b[itemsAt-2:], uint64(h.items))
	binary.BigEndian.PutUint32(b[roomAt:], uint32(h.room))
	binary.BigEndian.PutUint64(b[rateAt:], math.Float64bits(h.rate))
	binary.BigEndian.PutUint16(b[shardsAt:], uint16(h.shards))
	for n, l := range h.plan {
		entry := b[planAt+n*layerBytes:]
		binary.BigEndian.PutUint32(entry, l.blocks)
		binary.BigEndian.PutUint32(entry[4:], l.capacity)
		entry[8], entry[9] = byte(l.blockSize/64), byte(l.probes)
	}
	copy(b[checksumAt:], checksum(b))
	return string(b)
}

func checksum(header []byte) string {
	sum := sha1.Sum(header[rateAt:headerSize])
	return hex.EncodeToString(sum[:4])
}

// parseHeader accepts only a header whose every number is safe to compute with.
func parseHeader(data string) (header, error) {
	b := []byte(data)
	switch {
	case !strings.HasPrefix(data, magic):
		return header{}, client.ErrWrongType
	case len(b) > versionAt && b[versionAt] != version:
		return header{}, errVersion
	case len(b) != headerSize || data[checksumAt:rateAt] != checksum(b) || b[plannedAt] > maxLayers:
		return header{}, errDamaged
	}
	h := header{
		state:  b[stateAt],
		id:     data[idAt:layersAt],
		layers: int(b[layersAt]),
		room:   int64(binary.BigEndian.Uint32(b[roomAt:])),
		items:  int64(binary.BigEndian.Uint64(b[itemsAt-2:]) << 16 >> 16),
		rate:   math.Float64frombits(binary.BigEndian.Uint64(b[rateAt:])),
		shards: int(binary.BigEndian.Uint16(b[shardsAt:])),
		plan:   make([]layer, b[plannedAt]),
	}
	for n := range h.plan {
		entry := b[planAt+n*layerBytes:]
		l := layer{binary.BigEndian.Uint32(entry), 64 * uint32(entry[8]), binary.BigEndian.Uint32(entry[4:]), uint32(entry[9])}
		if l.blocks == 0 || l.probes == 0 || l.blockSize != 64 && l.blockSize != 128 && l.blockSize != 256 ||
			l.capacity == 0 || int64(l.capacity) > 8*l.size() {
			return header{}, errDamaged
		}
		h.plan[n] = l
	}
	if !strings.ContainsRune("blnsc", rune(h.state)) || h.layers < 1 || h.layers > len(h.plan) ||
		h.start(len(h.plan)) > maxBytes || h.room > int64(h.plan[h.layers-1].capacity) ||
		h.shards < 1 || h.shards > maxShards || !(h.rate > 0 && h.rate < 1) {
		return header{}, errDamaged
	}
	return h, nil
}
