package bound

import (
	"context"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

var (
	fieldChanged = reply.Only(func(r any) (bool, error) {
		code, err := reply.Int(r)
		return code > 0, err
	})
	fieldTTL = reply.Only(binding.DecodeTTL)
)

// ExpireField makes field expire after ttl, which must be 1 ms or more, and reports
// whether it exists (HEXPIRE). Before Redis 7.4 it is ErrUnsupported.
func (h *Hash[V]) ExpireField(ctx context.Context, field string, ttl time.Duration) (bool, error) {
	return h.ExpireFieldOp(field, ttl).Run(ctx)
}

// ExpireFieldOp is the Op of ExpireField.
func (h *Hash[V]) ExpireFieldOp(field string, ttl time.Duration) client.Op[bool] {
	command, amount := "hpexpire", binding.Millis(ttl)
	if amount%1000 == 0 { // miniredis has only this form
		command, amount = "hexpire", amount/1000
	}
	d := handle.Command(&h.Handle, "Hash.ExpireField", engine.Idempotent, command, amount, "FIELDS", 1, field)
	return handle.Op(d.Check(binding.CheckTTL(ttl)), fieldChanged)
}

// FieldTTL returns the time until field expires (HPTTL): client.NoExpiry if it
// does not, and ErrNotFound if it is missing. Before Redis 7.4 it is ErrUnsupported.
func (h *Hash[V]) FieldTTL(ctx context.Context, field string) (time.Duration, error) {
	return h.FieldTTLOp(field).Run(ctx)
}

// FieldTTLOp is the Op of FieldTTL.
func (h *Hash[V]) FieldTTLOp(field string) client.Op[time.Duration] {
	return handle.Op(handle.Read(&h.Handle, "Hash.FieldTTL", "hpttl", "FIELDS", 1, field), fieldTTL)
}

// PersistField removes the expiry of field and reports whether it had one
// (HPERSIST). Before Redis 7.4 it is ErrUnsupported.
func (h *Hash[V]) PersistField(ctx context.Context, field string) (bool, error) {
	return h.PersistFieldOp(field).Run(ctx)
}

// PersistFieldOp is the Op of PersistField.
func (h *Hash[V]) PersistFieldOp(field string) client.Op[bool] {
	return handle.Op(handle.Command(&h.Handle, "Hash.PersistField", engine.SameData, "hpersist", "FIELDS", 1, field), fieldChanged)
}
