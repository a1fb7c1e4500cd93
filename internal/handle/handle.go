// Package handle is what all key-bound handles share: the key, the expiry that
// goes with each write, the codec, and the building of requests from them.
//
// Handles embed [Handle], so its methods are public API. Everything else here is
// a function, which embedding does not pass on.
package handle

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// NoExpiry is the TTL of a key that exists and does not expire.
const NoExpiry time.Duration = -1

// Handle holds the operations on a key as a whole, whatever its type.
type Handle struct {
	client   *engine.Client
	key      string
	expiry   Expiry
	codecErr error
	parts    int // further keys that hold its data; see Spread
}

// New binds a handle to the key name, under c's prefix.
func New(c *engine.Client, name string) Handle {
	return Handle{client: c, key: c.Prefix() + name}
}

// Client returns the client that h was made with.
func Client(h *Handle) *engine.Client { return h.client }

// Key returns the full name of the key, prefix included.
func (h *Handle) Key() string { return h.key }

// Exists reports whether the key exists (EXISTS).
func (h *Handle) Exists(ctx context.Context) (bool, error) {
	return h.everywhere(ctx, (*Handle).ExistsOp)
}

// ExistsOp is the Op of Exists.
func (h *Handle) ExistsOp() engine.Op[bool] {
	return Op(whole(h, "Exists", engine.Read, "exists"), reply.Bool)
}

// Delete removes the key and reports whether it existed. The server frees the
// memory in the background (UNLINK).
func (h *Handle) Delete(ctx context.Context) (bool, error) {
	return h.everywhere(ctx, (*Handle).DeleteOp)
}

// DeleteOp is the Op of Delete.
func (h *Handle) DeleteOp() engine.Op[bool] {
	return Op(whole(h, "Delete", engine.Once, "unlink"), reply.Bool)
}

// Expire makes the key expire after ttl, and reports whether it exists
// (PEXPIRE). A ttl that is not positive is ErrInvalid, where Redis would delete
// the key.
func (h *Handle) Expire(ctx context.Context, ttl time.Duration) (bool, error) {
	return h.everywhere(ctx, func(h *Handle) engine.Op[bool] { return h.ExpireOp(ttl) })
}

// ExpireOp is the Op of Expire.
func (h *Handle) ExpireOp(ttl time.Duration) engine.Op[bool] {
	return Op(whole(h, "Expire", engine.Idempotent, "pexpire", Millis(ttl)).Unless(CheckPositive(ttl)), reply.Bool)
}

// ExpireAt makes the key expire at t, at once if t is past, and reports whether
// it existed (PEXPIREAT). The zero time is ErrInvalid.
func (h *Handle) ExpireAt(ctx context.Context, t time.Time) (bool, error) {
	return h.everywhere(ctx, func(h *Handle) engine.Op[bool] { return h.ExpireAtOp(t) })
}

// ExpireAtOp is the Op of ExpireAt.
func (h *Handle) ExpireAtOp(t time.Time) engine.Op[bool] {
	d := whole(h, "ExpireAt", engine.Once, "pexpireat", unixMillis(t))
	if t.IsZero() {
		d = d.Unless(engine.Invalid("the deadline is the zero time"))
	}
	return Op(d, reply.Bool)
}

// TTL returns the time until the key expires (PTTL): client.NoExpiry if it does
// not, and ErrNotFound if there is no key.
func (h *Handle) TTL(ctx context.Context) (time.Duration, error) { return h.TTLOp().Run(ctx) }

// TTLOp is the Op of TTL.
func (h *Handle) TTLOp() engine.Op[time.Duration] {
	return Op(bare(h, "TTL", engine.Read, "pttl"), DecodeTTL)
}

// Persist removes the key's expiry and reports whether it had one (PERSIST).
func (h *Handle) Persist(ctx context.Context) (bool, error) {
	return h.everywhere(ctx, (*Handle).PersistOp)
}

// PersistOp is the Op of Persist.
func (h *Handle) PersistOp() engine.Op[bool] {
	return Op(whole(h, "Persist", engine.Once, "persist"), reply.Bool)
}

// Rename moves the value and its expiry to the key name, under the client's
// prefix, and replaces what is there (RENAME). The handle stays bound to the old
// key. A missing key is ErrNotFound, and a name in another slot ErrCrossSlot.
func (h *Handle) Rename(ctx context.Context, name string) error {
	return engine.Exec(ctx, h.RenameOp(name))
}

// RenameOp is the Op of Rename.
func (h *Handle) RenameOp(name string) engine.Op[struct{}] {
	to := New(h.client, name)
	d := whole(h, "Rename", engine.Once, "rename", to.key).Unless(checkTogether(h, &to))
	d.SetOthers(2, 3)
	return Op(d, reply.None)
}

func checkTogether(h, other *Handle) error {
	conn := h.client.Conn()
	if !conn.Same(other.client.Conn()) {
		return fmt.Errorf("%w: the handle of %q belongs to another connection", engine.ErrInvalid, other.key)
	}
	if !conn.Together(h.key, other.key) {
		return engine.CrossSlot(h.key, other.key)
	}
	return nil
}
