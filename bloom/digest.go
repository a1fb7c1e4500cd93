package bloom

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// digest is the XXH3-128 hash of an item, as the four numbers that place it. The
// arithmetic on them is exact in Lua too: see probe.lua and docs/formats.md.
type digest struct {
	x, y  uint32 // seed the positions within a block
	shard uint32
	block uint32
}

const (
	multiplier  = 1664525
	digestBytes = 12 // as scripts take it, without the shard
)

func digestOf(data string) digest {
	h := xxh3.HashString128(data)
	return digest{uint32(h.Hi >> 32), uint32(h.Hi), uint32(h.Lo >> 32), uint32(h.Lo)}
}

func (d digest) appendTo(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(b, d.block)
	b = binary.BigEndian.AppendUint32(b, d.x)
	return binary.BigEndian.AppendUint32(b, d.y)
}

// offset returns where d's block lies within l.
func (l layer) offset(d digest) uint32 { return d.block % l.blocks * l.blockSize }

// shift turns 32 random bits into a position within a block.
func (l layer) shift() uint { return uint(32-bits.TrailingZeros32(8*l.blockSize)) & 31 }

// holds reports whether all bits of d are set in its block.
func holds[Bytes string | []byte](l layer, block Bytes, d digest) bool {
	x, y, shift := d.x, d.y, l.shift()
	var unset byte // stopping at the first would cost more in mispredicted branches
	for range l.probes {
		x, y = y, x*multiplier+y
		p := y >> shift
		unset |= 0x80 >> (p % 8) &^ block[p/8]
	}
	return unset == 0
}

// set sets the bits of d in its block, and reports whether any was clear.
func (l layer) set(block []byte, d digest) bool {
	x, y, shift := d.x, d.y, l.shift()
	var fresh byte
	for range l.probes {
		x, y = y, x*multiplier+y
		p := y >> shift
		mask := byte(0x80) >> (p % 8)
		fresh |= mask &^ block[p/8]
		block[p/8] |= mask
	}
	return fresh != 0
}

// wire returns d as a script takes it.
func (d digest) wire() string {
	var buffer [digestBytes]byte
	return string(d.appendTo(buffer[:0]))
}
