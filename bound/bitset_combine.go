package bound

import (
	"context"
	_ "embed"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Logic is a way to combine bit sets.
type Logic string

// The ways to combine bit sets.
const (
	And  Logic = "AND"  // set in all
	Or   Logic = "OR"   // set in any
	Xor  Logic = "XOR"  // set in an odd number
	Diff Logic = "DIFF" // set in the first and in none of the rest
)

func (l Logic) check() error {
	if l != And && l != Or && l != Xor && l != Diff {
		return engine.Invalid("logic is %q, and must be And, Or, Xor or Diff", string(l))
	}
	return nil
}

// CountWith counts the set bits in the combination of b and others, and leaves no
// key behind. With And, it gives yesterday's users who came back today. Keys in
// several slots or shards are ErrCrossSlot.
func (b *BitSet) CountWith(ctx context.Context, logic Logic, others ...*BitSet) (int64, error) {
	return b.CountWithOp(logic, others...).Run(ctx)
}

// CountWithOp is the Op of CountWith.
func (b *BitSet) CountWithOp(logic Logic, others ...*BitSet) client.Op[int64] {
	d := b.combine("BitSet.CountWith", "count", string(logic), 0, append([]*BitSet{b}, others...))
	return handle.Op(d.Check(logic.check()), reply.Int)
}

// Store replaces b with the combination of sources, which may include b, and
// returns the number of set bits (BITOP). Keys in several slots or shards are
// ErrCrossSlot.
func (b *BitSet) Store(ctx context.Context, logic Logic, sources ...*BitSet) (int64, error) {
	return b.StoreOp(logic, sources...).Run(ctx)
}

// StoreOp is the Op of Store.
func (b *BitSet) StoreOp(logic Logic, sources ...*BitSet) client.Op[int64] {
	d := b.combine("BitSet.Store", "store", string(logic), 0, sources)
	return handle.Op(d.Check(logic.check()).Check(checkSources(len(sources))), reply.Int)
}

// StoreComplement replaces b with those of the first size bits that are clear in
// source, and returns their number. BITOP NOT alone would also set the padding of
// the last byte, and nothing past it.
func (b *BitSet) StoreComplement(ctx context.Context, source *BitSet, size int64) (int64, error) {
	return b.StoreComplementOp(source, size).Run(ctx)
}

// StoreComplementOp is the Op of StoreComplement.
func (b *BitSet) StoreComplementOp(source *BitSet, size int64) client.Op[int64] {
	return handle.Op(b.combine("BitSet.StoreComplement", "store", "NOT", size, []*BitSet{source}).Check(checkSize(size)), reply.Int)
}

// CountComplement returns how many of the first size bits are clear.
func (b *BitSet) CountComplement(ctx context.Context, size int64) (int64, error) {
	return b.CountComplementOp(size).Run(ctx)
}

// CountComplementOp is the Op of CountComplement.
func (b *BitSet) CountComplementOp(size int64) client.Op[int64] {
	d := b.countBits("BitSet.CountComplement", 0, size-1)
	return handle.Op(d.Check(checkSize(size)), func(r any) (int64, error) {
		set, err := b.decodeInBits(r)
		return handle.ZeroOnError(size-set, err)
	})
}

func checkSize(size int64) error {
	if size < 1 || size > MaxOffset+1 {
		return engine.Invalid("size is %d, and must be from 1 to %d", size, MaxOffset+1)
	}
	return nil
}

//go:embed bitset_combine.lua
var bitCombineLua string

var bitCombineScript = engine.NewExpiringScript(tempKeysLua, bitCombineLua)

func (b *BitSet) combine(name, action, logic string, size int64, sources []*BitSet) handle.Draft {
	effect := engine.Once
	if action == "count" {
		effect = engine.Read // its temporary keys are gone when it ends
	}
	d := handle.Script(&b.Handle, name, effect, bitCombineScript, action, logic, size, len(sources))
	for _, source := range sources {
		d.WithKeyOf(&b.Handle, &source.Handle)
	}
	// A script that names missing keys cannot run while their slot migrates.
	if action == "count" || logic == "NOT" || logic == string(Diff) {
		return withTempKeys(d)
	}
	return d
}
