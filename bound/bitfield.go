package bound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Overflow says what an increment does when its result does not fit.
type Overflow string

// The overflow modes.
const (
	Fail     Overflow = "fail" // leave the field, and give client.ErrOverflow
	Wrap     Overflow = "wrap" // wrap around, as Go's integers do
	Saturate Overflow = "sat"  // stop at the lowest or highest value
)

// Integer is a type that a [BitField] can hold.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// BitFieldOptions describe the integers of a [BitField].
type BitFieldOptions struct {
	// Bits is their width. The default, and the most, is that of their Go type,
	// but at most 63 for an unsigned one.
	Bits int
	// Overflow is what IncrBy does at their limits. The default is Fail.
	Overflow Overflow
}

// BitField is a Redis string used as packed integers of type N, each addressed by
// the offset of its first bit (BITFIELD). For an array, use index times width.
//
// With an expiry, writes go through Lua, whose numbers hold 53 bits. For a wider
// field they are then ErrUnsupported: give a 64-bit type fewer Bits.
type BitField[N Integer] struct {
	client.Handle
	options BitFieldOptions
}

// NewBitField binds a BitField to the key name.
func NewBitField[N Integer](c *client.Client, name string, o BitFieldOptions) *BitField[N] {
	return &BitField[N]{handle.New(c, name), o}
}

// encoding returns the width, whether N is signed, and what is wrong with the
// options or the offset.
func (f *BitField[N]) encoding(offset int64) (width int64, signed bool, err error) {
	signed = ^N(0) < 0
	most := min(reflect.TypeFor[N]().Bits(), 63+bit(signed))
	width = int64(cmp.Or(f.options.Bits, most))
	switch mode := f.options.Overflow; {
	case width < 1 || width > int64(most):
		return 1, signed, engine.Invalid("Bits is %d, and must be from 1 to %d", width, most)
	case !slices.Contains([]Overflow{"", Fail, Wrap, Saturate}, mode):
		return 1, signed, engine.Invalid("Overflow is %q, and must be Fail, Wrap or Saturate", string(mode))
	}
	return width, signed, checkRange(offset, offset+width-1)
}

// Get returns the integer at offset, 0 if it was never set.
func (f *BitField[N]) Get(ctx context.Context, offset int64) (N, error) {
	return f.GetOp(offset).Run(ctx)
}

// GetOp is the Op of Get.
func (f *BitField[N]) GetOp(offset int64) client.Op[N] {
	width, signed, err := f.encoding(offset)
	// BITFIELD GET past the end of a string crashes Kvrocks.
	d := handle.Read(&f.Handle, "BitField.Get", "getrange", offset/8, (offset+width-1)/8)
	return handle.Op(d.Check(err), func(r any) (N, error) {
		data, err := reply.Text(r)
		n := -int64(bit(signed && bitAt(data, offset%8)))
		for i := range width {
			n = n<<1 | int64(bit(bitAt(data, offset%8+i)))
		}
		return N(n), err
	})
}

// Set stores value at offset and returns the integer that was there. A value that
// does not fit the width is ErrInvalid.
func (f *BitField[N]) Set(ctx context.Context, offset int64, value N) (N, error) {
	return f.SetOp(offset, value).Run(ctx)
}

// SetOp is the Op of Set.
func (f *BitField[N]) SetOp(offset int64, value N) client.Op[N] {
	d := f.write("BitField.Set", "set", offset, int64(value))
	width, signed, _ := f.encoding(offset)
	if above := value >> (width - int64(bit(signed))); above != 0 && (!signed || above != ^N(0)) {
		d = d.Check(engine.Invalid("the value must fit in %d bits", width))
	}
	return handle.Op(d, decodeField[N])
}

// IncrBy adds delta to the integer at offset and returns the sum.
func (f *BitField[N]) IncrBy(ctx context.Context, offset, delta int64) (N, error) {
	return f.IncrByOp(offset, delta).Run(ctx)
}

// IncrByOp is the Op of IncrBy.
func (f *BitField[N]) IncrByOp(offset, delta int64) client.Op[N] {
	return handle.Op(f.write("BitField.IncrBy", "incrby", offset, delta), decodeField[N])
}

func (f *BitField[N]) write(name string, action any, offset, amount int64) handle.Draft {
	width, signed, err := f.encoding(offset)
	if mode := handle.Of(&f.Handle).Expiry().Mode; width > 53 && mode != engine.Plain && mode != engine.Keep {
		err = cmp.Or(err, fmt.Errorf("%w: an expiry with more than 53 bits, which Lua would round", client.ErrUnsupported))
	}
	kind := "u"
	if signed {
		kind = "i"
	}
	overflow := string(cmp.Or(f.options.Overflow, Fail))
	return handle.Write(&f.Handle, name, engine.Once, "bitfield", "overflow", overflow, action, kind+strconv.FormatInt(width, 10), offset, amount).Check(err)
}

var oneInt = reply.Only(reply.Int)

func decodeField[N Integer](r any) (N, error) {
	n, err := oneInt(r)
	if errors.Is(err, client.ErrNotFound) {
		return 0, client.ErrOverflow
	}
	return N(n), err
}
