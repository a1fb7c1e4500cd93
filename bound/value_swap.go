package bound

import (
	"context"
	_ "embed"
	"fmt"
	"reflect"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

//go:embed value_swap.lua
var valueSwapLua string

var valueSwapScript = engine.NewExpiringScript(valueSwapLua)

// CompareAndSwap stores next if Get would give old, and reports whether it did so. The key
// keeps its expiry, unless the handle has one.
//
// Where the same value is stored as other bytes, as after IncrByFloat or by another client's
// JSON, it takes a second round trip. An atomic batch cannot, nor can one that goes on to use
// the key: there it gives ErrUnsupported, and has written nothing.
func (v *Value[V]) CompareAndSwap(ctx context.Context, old, next V) (swapped bool, err error) {
	return v.CompareAndSwapOp(old, next).Run(ctx)
}

var errOtherBytes = fmt.Errorf("%w: the value is stored as other bytes, so CompareAndSwap must run by itself", client.ErrUnsupported)

// CompareAndSwapOp is the Op of CompareAndSwap.
func (v *Value[V]) CompareAndSwapOp(old, next V) client.Op[bool] {
	coder := v.coder
	from, errOld := coder.Encode(old)
	to, errNext := coder.Encode(next)
	meansOld := func(reply any) bool {
		stored, ok := reply.(string)
		return ok && sameValue(coder, stored, from)
	}

	d := handle.Script(&v.Handle, "Value.CompareAndSwap", engine.Once, valueSwapScript, from, to)
	d.FollowUp = func(r *engine.Request, reply any, _ error) *engine.Request {
		if !meansOld(reply) {
			return nil
		}
		exact := *r
		exact.Args = []any{reply, to}
		return &exact
	}
	return handle.Op(d.Check(errOld).Check(errNext), func(reply any) (bool, error) {
		if meansOld(reply) {
			return false, errOtherBytes
		}
		return reply == int64(1), nil
	})
}

// sameValue reports whether stored bytes mean what the codec has written as ours.
func sameValue[V any](coder *handle.Coder[V], stored, ours string) (same bool) {
	// Bytes that the codec cannot read hold no such value.
	_ = engine.Recovering(func() error {
		theirs, err := coder.Decode("", stored)
		if err != nil {
			return err
		}
		if rewritten, err := coder.Encode(theirs); err == nil && rewritten == ours {
			same = true
			return nil
		}
		// A codec that encrypts never writes the same bytes twice.
		own, err := coder.Decode("", ours)
		same = err == nil && reflect.DeepEqual(own, theirs)
		return err
	})
	return same
}
