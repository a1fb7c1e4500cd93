package bound

import (
	"context"
	"iter"
	"math/bits"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/window"
)

// MaxOffset is the highest offset in a [BitSet].
const MaxOffset int64 = 1<<32 - 1

// BitSet is a Redis string used as bits, numbered as SETBIT does: 0 is the highest
// bit of the first byte. Bits past its end, and those of a missing key, are clear.
// An offset outside 0 to [MaxOffset] is ErrInvalid. Ranges are in bits, never bytes.
type BitSet struct {
	client.Handle
}

// NewBitSet binds a BitSet to the key name.
func NewBitSet(c *client.Client, name string) *BitSet {
	return &BitSet{handle.New(c, name)}
}

func checkOffset(offset int64) error {
	if offset < 0 || offset > MaxOffset {
		return engine.Invalid("an offset must be from 0 to %d", MaxOffset)
	}
	return nil
}

func checkRange(first, last int64) error {
	if first < 0 || first > last || last > MaxOffset {
		return engine.Invalid("the first and the last offset must be in order, from 0 to %d", MaxOffset)
	}
	return nil
}

func bit(value bool) int {
	if value {
		return 1
	}
	return 0
}

// Set gives the bit at offset a value, and returns the one it had (SETBIT).
func (b *BitSet) Set(ctx context.Context, offset int64, value bool) (before bool, err error) {
	return b.SetOp(offset, value).Run(ctx)
}

// SetOp is the Op of Set.
func (b *BitSet) SetOp(offset int64, value bool) client.Op[bool] {
	return handle.Op(setBit(&b.Handle, "BitSet.Set", engine.SameData, offset, value), reply.Bool)
}

func setBit(h *client.Handle, name string, effect engine.Effect, offset int64, value bool) handle.Draft {
	return handle.Write(h, name, effect, "setbit", offset, bit(value)).Merging(merge.Bits).Check(checkOffset(offset))
}

// Get returns the bit at offset (GETBIT).
func (b *BitSet) Get(ctx context.Context, offset int64) (bool, error) {
	return b.GetOp(offset).Run(ctx)
}

// GetOp is the Op of Get.
func (b *BitSet) GetOp(offset int64) client.Op[bool] { return getBit(&b.Handle, "BitSet.Get", offset) }

func getBit(h *client.Handle, name string, offset int64) client.Op[bool] {
	return handle.Op(handle.Read(h, name, "getbit", offset).Check(checkOffset(offset)), reply.Bool)
}

// Count returns the number of set bits (BITCOUNT).
func (b *BitSet) Count(ctx context.Context) (int64, error) { return b.CountOp().Run(ctx) }

// CountOp is the Op of Count.
func (b *BitSet) CountOp() client.Op[int64] {
	return handle.Op(handle.Read(&b.Handle, "BitSet.Count", "bitcount"), reply.Int)
}

// Ones iterates over the offsets of the set bits, in rising order. It reads the
// string in pieces, so it may see changes that are made meanwhile.
func (b *BitSet) Ones(ctx context.Context) iter.Seq2[int64, error] {
	const piece = 4 * window.Size
	return func(yield func(int64, error) bool) {
		for start := int64(0); ; start += piece {
			data, err := handle.Op(handle.Read(&b.Handle, "BitSet.Ones", "getrange", start, start+piece-1), reply.Text).Run(ctx)
			if err != nil {
				yield(0, err)
				return
			}
			for offset := range ones(data) {
				if !yield(8*start+offset, nil) {
					return
				}
			}
			if len(data) < piece {
				return
			}
		}
	}
}

// ones iterates over the offsets of the set bits of data.
func ones(data string) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := range len(data) {
			for rest := data[i]; rest != 0; {
				n := bits.LeadingZeros8(rest)
				if !yield(8*int64(i) + int64(n)) {
					return
				}
				rest &^= 0x80 >> n
			}
		}
	}
}

func bitAt(data string, offset int64) bool {
	return offset >= 0 && offset/8 < int64(len(data)) && data[offset/8]&(0x80>>(offset%8)) != 0
}

// Bytes returns the whole string (GET), or ErrNotFound.
func (b *BitSet) Bytes(ctx context.Context) ([]byte, error) { return b.BytesOp().Run(ctx) }

// BytesOp is the Op of Bytes.
func (b *BitSet) BytesOp() client.Op[[]byte] {
	return handle.Op(handle.Read(&b.Handle, "BitSet.Bytes", "get"), handle.Values[[]byte]().One)
}

// SetBytes replaces the whole string (SET).
func (b *BitSet) SetBytes(ctx context.Context, data []byte) error {
	return b.SetBytesOp(data).Exec(ctx)
}

// SetBytesOp is the Op of SetBytes.
func (b *BitSet) SetBytesOp(data []byte) client.Op[struct{}] {
	const name = "BitSet.SetBytes"
	if int64(len(data)) > MaxOffset/8+1 {
		return handle.Failed[struct{}](&b.Handle, name, engine.Invalid("%d bytes, and a string holds at most %d", len(data), MaxOffset/8+1))
	}
	return handle.Op(set(&b.Handle, name, engine.Idempotent, string(data)), reply.None)
}
