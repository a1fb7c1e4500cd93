package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Handle is embedded in every handle of one key, and gives it the operations on its key as a
// whole, whatever its type.
type Handle binding.Binding

// NoExpiry is the TTL of a key or field that exists and does not expire.
const NoExpiry time.Duration = binding.NoExpiry

func (h *Handle) binding() *binding.Binding { return (*binding.Binding)(h) }

// Key returns the full name of the key, prefix included.
func (h *Handle) Key() string { return h.binding().Key() }

// Exists reports whether the key exists (EXISTS).
func (h *Handle) Exists(ctx context.Context) (bool, error) {
	return h.onAllKeys(ctx, "Exists", (*Handle).ExistsOp)
}

// ExistsOp is the Op of Exists.
func (h *Handle) ExistsOp() Op[bool] {
	return newOp(h.binding().Client(), h.request("Exists", engine.Read, "exists"), reply.Bool)
}

// Delete removes the key and reports whether it existed. The server frees the memory in the
// background (UNLINK). Where that answer does not matter, DeleteOp().Exec also survives a
// lost reply.
func (h *Handle) Delete(ctx context.Context) (existed bool, err error) {
	return h.onAllKeys(ctx, "Delete", (*Handle).DeleteOp)
}

// DeleteOp is the Op of Delete.
func (h *Handle) DeleteOp() Op[bool] {
	return newOp(h.binding().Client(), h.request("Delete", engine.SameData, "unlink"), reply.Bool)
}

// Expire makes the key expire after ttl, and reports whether it exists (PEXPIRE). A ttl below
// a millisecond is ErrInvalid, where Redis would delete the key.
func (h *Handle) Expire(ctx context.Context, ttl time.Duration) (exists bool, err error) {
	return h.onAllKeys(ctx, "Expire", func(h *Handle) Op[bool] { return h.ExpireOp(ttl) })
}

// ExpireOp is the Op of Expire.
func (h *Handle) ExpireOp(ttl time.Duration) Op[bool] {
	r := h.request("Expire", engine.Idempotent, "pexpire", binding.Millis(ttl))
	r.Check(binding.CheckTTL(ttl))
	return newOp(h.binding().Client(), r, reply.Bool)
}

// ExpireAt makes the key expire at t, at once if t is past, and reports whether it existed
// (PEXPIREAT). The zero time is ErrInvalid.
func (h *Handle) ExpireAt(ctx context.Context, t time.Time) (existed bool, err error) {
	return h.onAllKeys(ctx, "ExpireAt", func(h *Handle) Op[bool] { return h.ExpireAtOp(t) })
}

// ExpireAtOp is the Op of ExpireAt.
func (h *Handle) ExpireAtOp(t time.Time) Op[bool] {
	r := h.request("ExpireAt", engine.SameData, "pexpireat", binding.UnixMillis(t))
	if t.IsZero() {
		r.Check(engine.Invalid("the deadline is the zero time"))
	}
	return newOp(h.binding().Client(), r, reply.Bool)
}

// TTL returns the time until the key expires (PTTL): [NoExpiry] if it does not, and
// ErrNotFound if there is no key.
func (h *Handle) TTL(ctx context.Context) (time.Duration, error) { return h.TTLOp().Run(ctx) }

// TTLOp is the Op of TTL.
func (h *Handle) TTLOp() Op[time.Duration] {
	return newOp(h.binding().Client(), h.onOwnKey("TTL", engine.Read, "pttl"), binding.DecodeTTL)
}

// Persist removes the key's expiry and reports whether it had one (PERSIST).
func (h *Handle) Persist(ctx context.Context) (hadExpiry bool, err error) {
	return h.onAllKeys(ctx, "Persist", (*Handle).PersistOp)
}

// PersistOp is the Op of Persist.
func (h *Handle) PersistOp() Op[bool] {
	return newOp(h.binding().Client(), h.request("Persist", engine.SameData, "persist"), reply.Bool)
}

// Rename moves the value and its expiry to the key name, under the client's prefix, and
// replaces what is there (RENAME). The handle stays bound to the old key. A missing key is
// ErrNotFound, and a name in another slot ErrCrossSlot.
func (h *Handle) Rename(ctx context.Context, name string) error { return h.RenameOp(name).Exec(ctx) }

// RenameOp is the Op of Rename.
func (h *Handle) RenameOp(name string) Op[struct{}] {
	b := h.binding()
	to := binding.New(b.Client(), name)
	r := h.request("Rename", engine.Once, "rename")
	r.Others = []string{to.Key()}
	r.Check(b.CheckTogether(&to))
	return newOp(b.Client(), r, reply.None)
}

// Copy copies the value and its expiry to the key name, under the client's prefix, and replaces
// what is there (COPY REPLACE). A missing key is ErrNotFound, a name in another slot
// ErrCrossSlot, and a handle with shards ErrUnsupported.
func (h *Handle) Copy(ctx context.Context, name string) error { return h.CopyOp(name).Exec(ctx) }

// CopyOp is the Op of Copy.
func (h *Handle) CopyOp(name string) Op[struct{}] {
	b := h.binding()
	to := binding.New(b.Client(), name)
	r := h.request("Copy", engine.Once, "copy", "replace")
	r.Others = []string{to.Key()}
	r.Check(b.CheckTogether(&to))
	if to.Key() == b.Key() {
		r.Check(engine.Invalid("a key cannot be copied to itself"))
	}
	return newOp(b.Client(), r, func(r any) (struct{}, error) {
		copied, err := reply.Bool(r)
		if err == nil && !copied {
			err = ErrNotFound
		}
		return struct{}{}, err
	})
}

// Type returns the server's name for what the key holds, such as "string" or "zset" (TYPE), and
// ErrNotFound if there is no key. For a handle with shards, it is that of the key which lists them.
func (h *Handle) Type(ctx context.Context) (string, error) { return h.TypeOp().Run(ctx) }

// TypeOp is the Op of Type.
func (h *Handle) TypeOp() Op[string] {
	return newOp(h.binding().Client(), h.onOwnKey("Type", engine.Read, "type"), func(r any) (string, error) {
		kind, err := reply.String(r)
		if kind == "none" {
			return "", ErrNotFound
		}
		return kind, err
	})
}

// onOwnKey returns a command on h's key, and not on its parts.
func (h *Handle) onOwnKey(name string, effect engine.Effect, command any, args ...any) *engine.Request {
	r := h.binding().Request(name, effect, command, args)
	r.Check(h.binding().KeyErr())
	return r
}

// request returns a command that must reach all of h, which one command cannot if h has parts.
func (h *Handle) request(name string, effect engine.Effect, command any, args ...any) *engine.Request {
	r := h.onOwnKey(name, effect, command, args...)
	if h.binding().Parts() > 0 {
		r.Check(fmt.Errorf("%w: in one command, for a handle with shards", ErrUnsupported))
	}
	return r
}

// onAllKeys runs op on h's key and its parts, and reports whether any gave true.
func (h *Handle) onAllKeys(ctx context.Context, name string, op func(*Handle) Op[bool]) (bool, error) {
	b := *h.binding()
	if b.Parts() == 0 {
		return op(h).Run(ctx)
	}
	var ops []engine.Op[bool]
	for i := range b.Parts() {
		ops = append(ops, engine.Op[bool](op((*Handle)(b.Part(i)))))
	}
	ops = append(ops, engine.Op[bool](op((*Handle)(b.WithKey(b.Key())))))
	return engine.Intercepted(ctx, b.Client(), name, b.Key(), func(ctx context.Context) (some bool, err error) {
		err = engine.RunAll(ctx, b.Client(), engine.MaxTripCalls, slices.Values(ops), func(result bool) { some = some || result })
		return some && err == nil, err
	})
}
