package bound

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/window"
)

const (
	bitsPerPass  = 1 << 20 // bounds the memory of a bulk call
	bitsPerField = 1000    // in one BITFIELD
	fewBits      = 128     // fewer are not worth the round trip that the faster ways need

	// What one bit in a BITFIELD costs, as bytes of a window moved in the same time.
	bitWriteCost, bitReadCost = 100, 500
)

// SetMany gives the bits at offsets a value. Where they lie close together it
// changes 64 KiB at a time; what others write meanwhile is kept.
func (b *BitSet) SetMany(ctx context.Context, offsets []int64, value bool) error {
	return handle.Do(ctx, &b.Handle, setManyName, func(ctx context.Context) error { return b.setMany(ctx, offsets, value) })
}

const setManyName = "BitSet.SetMany"

func (b *BitSet) setMany(ctx context.Context, offsets []int64, value bool) error {
	if _, err := highest(offsets); err != nil {
		return err
	}
	for pass := range slices.Chunk(offsets, bitsPerPass) {
		if err := b.setPass(ctx, setManyName, pass, value); err != nil {
			return err
		}
	}
	return nil
}

// SetSeq is like SetMany, for an iterator.
func (b *BitSet) SetSeq(ctx context.Context, offsets iter.Seq[int64], value bool) error {
	return handle.Do(ctx, &b.Handle, setManyName, func(ctx context.Context) error {
		var pass []int64
		for offset := range offsets {
			pass = append(pass, offset)
			if len(pass) < bitsPerPass {
				continue
			}
			if err := b.setMany(ctx, pass, value); err != nil {
				return err
			}
			pass = pass[:0]
		}
		return b.setMany(ctx, pass, value)
	})
}

func (b *BitSet) setPass(ctx context.Context, name string, offsets []int64, value bool) error {
	setOne := func(offset int64) client.Op[struct{}] {
		return handle.Op(setBit(&b.Handle, name, engine.Idempotent, offset, value), reply.None)
	}
	oneByOne := func(offsets []int64) error {
		return handle.RunAll(ctx, &b.Handle, engine.MaxTripCalls, handle.Map(slices.Values(offsets), setOne), nil)
	}
	if len(offsets) < fewBits {
		return oneByOne(offsets)
	}

	// The highest bit comes first, so that the server allocates the string once.
	top, _ := highest(offsets)
	_, plain, err := b.measure(ctx, name, setBit(&b.Handle, name, engine.Idempotent, top, value))
	if err != nil {
		return err
	}
	if !plain {
		return oneByOne(offsets)
	}

	dense, sparse := window.Plan(bytesOf(offsets), bitWriteCost)
	target := window.Target{Handle: &b.Handle, Name: name, Effect: engine.Idempotent}
	contested, err := target.Update(ctx, dense, func(w window.Window, data []byte) {
		for _, i := range w.Items {
			at, mask := offsets[i]>>3-w.Offset, byte(0x80)>>(offsets[i]&7)
			if value {
				data[at] |= mask
			} else {
				data[at] &^= mask
			}
		}
	})
	if err != nil {
		return err
	}

	sparse = append(sparse, contested...)
	err = handle.RunAll(ctx, &b.Handle, 64, handle.Map(slices.Chunk(sparse, bitsPerField), func(items []int32) client.Op[struct{}] {
		args := handle.NewBulkArgs(4 * len(items))
		for _, i := range items {
			args.Add("set", "u1")
			args.AddInt(offsets[i])
			args.Add(bit(value))
		}
		return handle.Op(handle.Write(&b.Handle, name, engine.Idempotent, "bitfield", args.List()...), reply.None)
	}), nil)
	if errors.Is(err, client.ErrUnsupported) {
		return oneByOne(pickAll(offsets, sparse))
	}
	return err
}

// GetMany returns the bits at offsets, in their order.
func (b *BitSet) GetMany(ctx context.Context, offsets []int64) ([]bool, error) {
	const name = "BitSet.GetMany"
	return handle.Call(ctx, &b.Handle, name, func(ctx context.Context) ([]bool, error) {
		if _, err := highest(offsets); err != nil {
			return nil, err
		}
		values := make([]bool, len(offsets))
		for start := 0; start < len(offsets); start += bitsPerPass {
			end := min(start+bitsPerPass, len(offsets))
			if err := b.getPass(ctx, name, offsets[start:end], values[start:end]); err != nil {
				return nil, err
			}
		}
		return values, nil
	})
}

func (b *BitSet) getPass(ctx context.Context, name string, offsets []int64, values []bool) error {
	oneByOne := func() error {
		rest := values[:0]
		getOne := func(offset int64) client.Op[bool] { return getBit(&b.Handle, name, offset) }
		return handle.RunAll(ctx, &b.Handle, engine.MaxTripCalls, handle.Map(slices.Values(offsets), getOne), func(v bool) { rest = append(rest, v) })
	}
	if len(offsets) < fewBits {
		return oneByOne()
	}
	length, plain, err := b.measure(ctx, name, handle.Read(&b.Handle, name, "getbit", 0))
	if err != nil {
		return err
	}
	if !plain {
		return oneByOne()
	}

	dense, sparse := window.Plan(bytesOf(offsets), bitReadCost)
	target := window.Target{Handle: &b.Handle, Name: name}
	if err := target.Read(ctx, dense, func(w window.Window, data string) bool {
		for _, i := range w.Items {
			values[i] = bitAt(data, offsets[i]-8*w.Offset)
		}
		return true
	}); err != nil {
		return err
	}

	// Bits past the end are clear, and asking for them crashes Kvrocks.
	sparse = slices.DeleteFunc(sparse, func(i int32) bool { return offsets[i] >= 8*length })
	err = handle.RunAll(ctx, &b.Handle, 16, handle.Map(slices.Chunk(sparse, bitsPerField), func(items []int32) client.Op[struct{}] {
		args := handle.NewBulkArgs(3 * len(items))
		for _, i := range items {
			args.Add("get", "u1")
			args.AddInt(offsets[i])
		}
		return handle.Op(handle.Read(&b.Handle, name, "bitfield_ro", args.List()...), func(r any) (struct{}, error) {
			got, err := reply.Tuple(r, len(items))
			for n, v := range got {
				values[items[n]] = v == int64(1)
			}
			return struct{}{}, err
		})
	}), nil)
	if errors.Is(err, client.ErrUnsupported) {
		return oneByOne()
	}
	return err
}

// measure runs a bit command and, in the same round trip, asks for the length of
// the string. A key that passes the first and not the second is a bitmap but no
// plain string, and only single-bit commands are right for it.
func (b *BitSet) measure(ctx context.Context, name string, first handle.Draft) (length int64, plain bool, err error) {
	ops := []client.Op[int64]{handle.Op(first, reply.Int), handle.Op(handle.Read(&b.Handle, name, "strlen"), reply.Int)}
	answered := 0
	err = handle.RunAll(ctx, &b.Handle, len(ops), slices.Values(ops), func(n int64) { length, answered = n, answered+1 })
	if answered == 1 && errors.Is(err, client.ErrWrongType) {
		return 0, false, nil
	}
	return length, true, err
}

func highest(offsets []int64) (int64, error) {
	var top uint64
	for _, offset := range offsets {
		top = max(top, uint64(offset)) // a negative one counts as huge
	}
	return int64(top), checkOffset(int64(top))
}

func bytesOf(offsets []int64) []uint32 {
	at := make([]uint32, len(offsets))
	for i, offset := range offsets {
		at[i] = uint32(offset >> 3)
	}
	return at
}

func pickAll(offsets []int64, items []int32) []int64 {
	picked := make([]int64, len(items))
	for n, i := range items {
		picked[n] = offsets[i]
	}
	return picked
}
