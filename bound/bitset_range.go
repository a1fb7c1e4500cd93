package bound

import (
	"context"
	_ "embed"
	"strconv"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

var (
	//go:embed bitset_count.lua
	bitCountLua string
	//go:embed bitset_find.lua
	bitFindLua string
	//go:embed bitset_fill.lua
	bitFillLua string

	bitCountScript = engine.NewScript(bitCountLua)
	bitFindScript  = engine.NewScript(bitFindLua)
	bitFillScript  = engine.NewExpiringScript(bitFillLua)
)

// CountRange returns the number of set bits from first to last.
func (b *BitSet) CountRange(ctx context.Context, first, last int64) (int64, error) {
	return b.CountRangeOp(first, last).Run(ctx)
}

// CountRangeOp is the Op of CountRange.
func (b *BitSet) CountRangeOp(first, last int64) client.Op[int64] {
	return handle.Op(b.countBits("BitSet.CountRange", first, last).Check(checkRange(first, last)), b.decodeInBits)
}

func (b *BitSet) countBits(name string, first, last int64) handle.Draft {
	if first%8 == 0 && last%8 == 7 {
		return handle.Read(&b.Handle, name, "bitcount", first/8, last/8)
	}
	return b.inBits(name, bitCountScript, "bitcount", first, last)
}

// Find returns the offset of the first bit from first to last that has value (BITPOS), or
// ErrNotFound.
func (b *BitSet) Find(ctx context.Context, first, last int64, value bool) (int64, error) {
	return b.FindOp(first, last, value).Run(ctx)
}

// FindOp is the Op of Find.
func (b *BitSet) FindOp(first, last int64, value bool) client.Op[int64] {
	const name = "BitSet.Find"
	var d handle.Draft
	if value {
		d = b.inBits(name, bitFindScript, "bitpos", 1, first, last)
	} else { // within a range, BITPOS does not count the bits past the string as clear
		d = handle.Script(&b.Handle, name, engine.Read, bitFindScript, 0, first, last)
	}
	return handle.Op(d.Check(checkRange(first, last)), func(r any) (int64, error) {
		offset, err := b.decodeInBits(r)
		if offset < 0 {
			return 0, client.ErrNotFound
		}
		return offset, err
	})
}

// takesBitRanges is true of servers on which BITCOUNT and BITPOS have the option BIT.
var takesBitRanges = new(engine.Fact)

// inBits drafts a command with the option BIT, which came with Redis 7.0. Until the server is
// known to have it, a script with the same arguments does the work, and finds out.
func (b *BitSet) inBits(name string, script *engine.Script, command any, args ...any) handle.Draft {
	conn := handle.Client(&b.Handle).Conn()
	if !conn.Knows(takesBitRanges) {
		return handle.Script(&b.Handle, name, engine.Read, script, args...)
	}
	d := handle.Read(&b.Handle, name, command, append(args, "bit")...)
	d.FollowUp = func(r *engine.Request, _ any, err error) *engine.Request {
		if !engine.Says(err, "syntax error") { // from an older node
			return nil
		}
		conn.Learn(takesBitRanges, false)
		return script.Request(name, engine.Read, []string{r.Key}, args...)
	}
	return d
}

// decodeInBits reads the reply of inBits.
func (b *BitSet) decodeInBits(r any) (int64, error) { return reply.Int(b.learnFrom(r)) }

// learnFrom notes what the reply of a script says about the server, and returns its result.
func (b *BitSet) learnFrom(r any) any {
	pair, _ := r.([]any)
	if len(pair) != 2 {
		return r
	}
	handle.Client(&b.Handle).Conn().Learn(takesBitRanges, pair[1] == int64(1))
	return pair[0]
}

// fillBits is the most bits that one command fills.
const fillBits = 1 << 21

// SetRange gives the bits from first to last a value. It is atomic for each 2^21 bits.
// Clearing does not make the string longer.
func (b *BitSet) SetRange(ctx context.Context, first, last int64, value bool) error {
	if checkRange(first, last) != nil {
		return b.SetRangeOp(first, last, value).Exec(ctx)
	}
	// The end comes first, so that the server allocates the string once.
	pieces := func(yield func(client.Op[struct{}]) bool) {
		for end := last; end >= first; end = end&^(fillBits-1) - 1 {
			if !yield(b.SetRangeOp(max(first, end&^(fillBits-1)), end, value)) {
				return
			}
		}
	}
	return handle.Do(ctx, &b.Handle, "BitSet.SetRange", func(ctx context.Context) error {
		return handle.RunAll(ctx, &b.Handle, 16, pieces, nil)
	})
}

// SetRangeOp is the Op of SetRange, for at most 2^21 bits.
func (b *BitSet) SetRangeOp(first, last int64, value bool) client.Op[struct{}] {
	const name = "BitSet.SetRange"
	width := last - first + 1
	var d handle.Draft
	if value && width <= 64 && handle.Client(&b.Handle).Conn().Knows(takesBitRanges) {
		// Such a server also numbers the bits of BITFIELD as those of SETBIT.
		d = handle.Write(&b.Handle, name, engine.Idempotent, "bitfield", "set", "i"+strconv.FormatInt(width, 10), first, -1)
	} else {
		d = handle.Script(&b.Handle, name, engine.Idempotent, bitFillScript, first, last, bit(value))
	}
	d.Check(checkRange(first, last))
	if width > fillBits {
		d.Check(engine.Invalid("%d bits, and one Op takes at most %d: use SetRange", width, fillBits))
	}
	return handle.Op(d, func(r any) (struct{}, error) {
		b.learnFrom(r)
		return struct{}{}, nil
	})
}
