package bound

import (
	"context"
	"reflect"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
)

// Value is a Redis string that holds one V.
type Value[V any] struct {
	client.Handle
	coder *handle.Coder[V]
}

// NewValue binds a Value to the key name.
func NewValue[V any](c *client.Client, name string) *Value[V] {
	h, coder := handle.OfValues[V](c, name)
	return &Value[V]{h, coder}
}

// Get returns the value (GET), or ErrNotFound.
func (v *Value[V]) Get(ctx context.Context) (V, error) { return v.GetOp().Run(ctx) }

// GetOp is the Op of Get.
func (v *Value[V]) GetOp() client.Op[V] {
	return handle.Op(handle.Read(&v.Handle, "Value.Get", "get").AsString().Merging(merge.Gets), v.coder.One)
}

// Set stores value (SET). Like SET it replaces a key of any type, and unless the
// handle has an expiry it removes the key's; WithTTL(redis.KeepTTL) keeps that.
func (v *Value[V]) Set(ctx context.Context, value V) error { return v.SetOp(value).Exec(ctx) }

// SetOp is the Op of Set.
func (v *Value[V]) SetOp(value V) client.Op[struct{}] {
	data, err := v.coder.Encode(value)
	d := set(&v.Handle, "Value.Set", engine.Idempotent, data).Check(err)
	switch d.Expiry.Mode {
	case engine.Plain:
		d.Merge = merge.Sets
	case engine.Renew, engine.Until, engine.Keep:
		d.Merge = merge.ExpiringSets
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
	d := handle.Write(&v.Handle, "Value.SetIfAbsent", engine.SameData, "set", data, "nx")
	d.TakesExpiry = true // a new key has no expiry, so every rule is one of SET's
	return handle.Op(d.AsPresence().Check(err), reply.Present)
}

// SetIfPresent stores value if the key exists, and reports whether it did so (SET XX).
func (v *Value[V]) SetIfPresent(ctx context.Context, value V) (bool, error) {
	return v.SetIfPresentOp(value).Run(ctx)
}

// SetIfPresentOp is the Op of SetIfPresent.
func (v *Value[V]) SetIfPresentOp(value V) client.Op[bool] {
	data, err := v.coder.Encode(value)
	return handle.Op(set(&v.Handle, "Value.SetIfPresent", engine.SameData, data, "xx").AsPresence().Check(err), reply.Present)
}

// GetAndSet stores value and returns the one before it (SET GET). ErrNotFound
// means that there was none; value is stored all the same.
func (v *Value[V]) GetAndSet(ctx context.Context, value V) (V, error) {
	return v.GetAndSetOp(value).Run(ctx)
}

// GetAndSetOp is the Op of GetAndSet.
func (v *Value[V]) GetAndSetOp(value V) client.Op[V] {
	data, err := v.coder.Encode(value)
	return handle.Op(set(&v.Handle, "Value.GetAndSet", engine.Once, data, "get").Check(err), v.coder.One)
}

// set drafts a SET of the bytes and options in args. It uses the command's own expiry options
// where they can express the handle's.
func set(h *client.Handle, name string, effect engine.Effect, args ...any) handle.Draft {
	d := handle.Write(h, name, effect, "set", args...)
	d.TakesExpiry = d.Expiry.Mode != engine.IfNone
	if !d.TakesExpiry {
		d.Args = append(d.Args, "keepttl")
	}
	return d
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
	if e := handle.Of(&v.Handle).Expiry(); e.Mode == engine.Renew {
		return handle.Op(handle.Command(&v.Handle, name, engine.Idempotent, "getex", "px", e.Millis), v.coder.One)
	}
	return handle.Op(handle.Write(&v.Handle, name, engine.Once, "get"), v.coder.One)
}

// IncrBy adds delta to the integer at the key, 0 if it is missing, and returns the sum
// (INCRBY). A sum that does not fit V is ErrOverflow, and a V that is not stored as a number
// ErrInvalid. Nothing is written then.
func (v *Value[V]) IncrBy(ctx context.Context, delta int64) (int64, error) {
	return v.IncrByOp(delta).Run(ctx)
}

// IncrByOp is the Op of IncrBy.
func (v *Value[V]) IncrByOp(delta int64) client.Op[int64] {
	return incrByOp(&v.Handle, v.coder, "Value.IncrBy", "incrby", delta, delta)
}

// IncrByFloat is like IncrBy, for a V that can hold a fraction (INCRBYFLOAT).
func (v *Value[V]) IncrByFloat(ctx context.Context, delta float64) (float64, error) {
	return v.IncrByFloatOp(delta).Run(ctx)
}

// IncrByFloatOp is the Op of IncrByFloat.
func (v *Value[V]) IncrByFloatOp(delta float64) client.Op[float64] {
	return incrByFloatOp(&v.Handle, v.coder, "Value.IncrByFloat", "incrbyfloat", delta, delta)
}

// Append adds text to the stored bytes and returns their new length (APPEND). A V that is
// not stored as plain text is ErrInvalid.
func (v *Value[V]) Append(ctx context.Context, text string) (int64, error) {
	return v.AppendOp(text).Run(ctx)
}

// AppendOp is the Op of Append.
func (v *Value[V]) AppendOp(text string) client.Op[int64] {
	d := handle.Write(&v.Handle, "Value.Append", engine.Once, "append", text)
	if !v.coder.Arithmetic().Text {
		d.Check(engine.Invalid("a %v is not stored as plain text", reflect.TypeFor[V]()))
	}
	return handle.Op(d, reply.Int)
}

// Len returns the number of stored bytes (STRLEN).
func (v *Value[V]) Len(ctx context.Context) (int64, error) { return v.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (v *Value[V]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&v.Handle, "Value.Len", "strlen"), reply.Int)
}
