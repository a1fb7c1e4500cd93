package bound

import (
	"context"
	_ "embed"
	"math"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Value is a Redis string that holds one V.
type Value[V any] struct {
	client.Handle
	coder *handle.Coder[V]
}

// NewValue binds a Value to the key name.
func NewValue[V any](c *client.Client, name string) *Value[V] {
	var v Value[V]
	handle.BindValues(&v.Handle, &v.coder, (*engine.Client)(c), name)
	return &v
}

// Get returns the value (GET), or ErrNotFound.
func (v *Value[V]) Get(ctx context.Context) (V, error) { return v.GetOp().Run(ctx) }

// GetOp is the Op of Get.
func (v *Value[V]) GetOp() client.Op[V] {
	return handle.Op(handle.Read(&v.Handle, "Value.Get", "get"), v.coder.One)
}

// Set stores value (SET). Like SET it replaces a key of any type, and unless the
// handle has an expiry it removes the key's.
func (v *Value[V]) Set(ctx context.Context, value V) error { return engine.Exec(ctx, v.SetOp(value)) }

var mergeSets = &engine.Merge{Limit: 2000, Command: "mset", AcrossKeys: true}

// SetOp is the Op of Set.
func (v *Value[V]) SetOp(value V) client.Op[struct{}] {
	data, err := v.coder.Encode(value)
	d := set(&v.Handle, "Value.Set", engine.Idempotent, data, nil).Unless(err)
	if handle.ExpiryOf(&v.Handle).Mode == handle.Plain {
		d = d.Merging(mergeSets, 2)
	}
	return handle.Op(d, reply.None)
}

// SetIfAbsent stores value if the key does not exist, and reports whether it
// did so (SET NX).
func (v *Value[V]) SetIfAbsent(ctx context.Context, value V) (bool, error) {
	return v.SetIfAbsentOp(value).Run(ctx)
}

// SetIfAbsentOp is the Op of SetIfAbsent.
func (v *Value[V]) SetIfAbsentOp(value V) client.Op[bool] {
	data, err := v.coder.Encode(value)
	return handle.Op(set(&v.Handle, "Value.SetIfAbsent", engine.Once, data, "nx").AsPresence().Unless(err), reply.Present)
}

// SetIfPresent stores value if the key exists, and reports whether it did so (SET XX).
func (v *Value[V]) SetIfPresent(ctx context.Context, value V) (bool, error) {
	return v.SetIfPresentOp(value).Run(ctx)
}

// SetIfPresentOp is the Op of SetIfPresent.
func (v *Value[V]) SetIfPresentOp(value V) client.Op[bool] {
	data, err := v.coder.Encode(value)
	return handle.Op(set(&v.Handle, "Value.SetIfPresent", engine.Once, data, "xx").AsPresence().Unless(err), reply.Present)
}

// GetAndSet stores value and returns the one before it (SET GET). ErrNotFound
// means that there was none; value is stored all the same.
func (v *Value[V]) GetAndSet(ctx context.Context, value V) (V, error) {
	return v.GetAndSetOp(value).Run(ctx)
}

// GetAndSetOp is the Op of GetAndSet.
func (v *Value[V]) GetAndSetOp(value V) client.Op[V] {
	data, err := v.coder.Encode(value)
	return handle.Op(set(&v.Handle, "Value.GetAndSet", engine.Once, data, "get").Unless(err), v.coder.One)
}

// set drafts a SET with an option or nil. It uses the command's own expiry
// options where they can express the handle's.
func set(h *client.Handle, name string, effect engine.Effect, data, option any) handle.Draft {
	args := append(make([]any, 0, 4), data)
	if option != nil {
		args = append(args, option)
	}
	switch e := handle.ExpiryOf(h); {
	case e.Mode == handle.Until:
		args = append(args, "pxat", e.Millis)
	case e.Mode == handle.Renew, e.Mode == handle.IfNone && option == "nx":
		args = append(args, "px", e.Millis)
	case e.Mode == handle.IfNone:
		return handle.Write(h, name, effect, "set", append(args, "keepttl")...)
	}
	return handle.Command(h, name, effect, "set", args...)
}

// GetAndDelete removes the key and returns its value (GETDEL), or ErrNotFound.
func (v *Value[V]) GetAndDelete(ctx context.Context) (V, error) { return v.GetAndDeleteOp().Run(ctx) }

// GetAndDeleteOp is the Op of GetAndDelete.
func (v *Value[V]) GetAndDeleteOp() client.Op[V] {
	return handle.Op(handle.Command(&v.Handle, "Value.GetAndDelete", engine.Once, "getdel"), v.coder.One)
}

// GetAndTouch is like Get, and applies the handle's expiry as a write would.
// With WithTTL, that makes a sliding session.
func (v *Value[V]) GetAndTouch(ctx context.Context) (V, error) { return v.GetAndTouchOp().Run(ctx) }

// GetAndTouchOp is the Op of GetAndTouch.
func (v *Value[V]) GetAndTouchOp() client.Op[V] {
	const name = "Value.GetAndTouch"
	if e := handle.ExpiryOf(&v.Handle); e.Mode == handle.Renew {
		return handle.Op(handle.Command(&v.Handle, name, engine.Idempotent, "getex", "px", e.Millis), v.coder.One)
	}
	return handle.Op(handle.Write(&v.Handle, name, engine.Once, "get"), v.coder.One)
}

// IncrBy adds delta to the integer at the key, 0 if it is missing, and returns
// the sum (INCRBY).
func (v *Value[V]) IncrBy(ctx context.Context, delta int64) (int64, error) {
	return v.IncrByOp(delta).Run(ctx)
}

// IncrByOp is the Op of IncrBy.
func (v *Value[V]) IncrByOp(delta int64) client.Op[int64] {
	return handle.Op(handle.Write(&v.Handle, "Value.IncrBy", engine.Once, "incrby", delta), reply.Int)
}

// IncrByFloat is like IncrBy, for a floating-point number (INCRBYFLOAT).
func (v *Value[V]) IncrByFloat(ctx context.Context, delta float64) (float64, error) {
	return v.IncrByFloatOp(delta).Run(ctx)
}

// IncrByFloatOp is the Op of IncrByFloat.
func (v *Value[V]) IncrByFloatOp(delta float64) client.Op[float64] {
	d := handle.Write(&v.Handle, "Value.IncrByFloat", engine.Once, "incrbyfloat", delta)
	return handle.Op(d.Unless(checkFinite(delta)), reply.Float)
}

func checkFinite(delta float64) error {
	if math.IsNaN(delta) || math.IsInf(delta, 0) {
		return engine.Invalid("delta is %v, and must be finite", delta)
	}
	return nil
}

// Append adds text to the stored bytes and returns their new length (APPEND).
func (v *Value[V]) Append(ctx context.Context, text string) (int64, error) {
	return v.AppendOp(text).Run(ctx)
}

// AppendOp is the Op of Append.
func (v *Value[V]) AppendOp(text string) client.Op[int64] {
	return handle.Op(handle.Write(&v.Handle, "Value.Append", engine.Once, "append", text), reply.Int)
}

// Len returns the number of stored bytes (STRLEN).
func (v *Value[V]) Len(ctx context.Context) (int64, error) { return v.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (v *Value[V]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&v.Handle, "Value.Len", "strlen"), reply.Int)
}

//go:embed value_swap.lua
var valueSwapLua string

var valueSwapScript = engine.NewScript(handle.ExpireLua, valueSwapLua)

// CompareAndSwap stores next if the key holds the bytes of old, and reports
// whether it did so. The key keeps its expiry, unless the handle has one.
func (v *Value[V]) CompareAndSwap(ctx context.Context, old, next V) (bool, error) {
	return v.CompareAndSwapOp(old, next).Run(ctx)
}

// CompareAndSwapOp is the Op of CompareAndSwap.
func (v *Value[V]) CompareAndSwapOp(old, next V) client.Op[bool] {
	from, errOld := v.coder.Encode(old)
	to, errNext := v.coder.Encode(next)
	d := handle.Script(&v.Handle, "Value.CompareAndSwap", engine.Once, valueSwapScript, nil, from, to)
	return handle.Op(d.Unless(errOld).Unless(errNext), reply.Bool)
}
