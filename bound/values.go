package bound

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/family"
	"github.com/rediskit/rediskit/internal/handle"
)

// Values is a family of keys, such as shop:1 and shop:2, whose names are a prefix and an id
// of type K, and which hold one V each. An id is written as a member of a set is; see package
// codec.
//
// GetMany, SetMany and Delete take any number of ids, in any slots and shards. They are not
// atomic, and a failure stops them after the round trip that met it.
type Values[K comparable, V any] family.Family[K, V]

// NewValues binds a family to the keys that start with prefix. Nothing is put between the
// prefix and an id, so end it with a colon.
func NewValues[K comparable, V any](c *client.Client, prefix string) *Values[K, V] {
	return (*Values[K, V])(family.New[K, V](c, prefix))
}

func (v *Values[K, V]) family() *family.Family[K, V] { return (*family.Family[K, V])(v) }

func (v *Values[K, V]) handle() *client.Handle { return v.family().Handle() }

// WithTTL returns a copy with [Value.WithTTL] for every key.
func (v Values[K, V]) WithTTL(ttl time.Duration) *Values[K, V] {
	handle.Of(v.handle()).SetTTL(engine.Renew, ttl)
	return &v
}

// WithTTLIfNone returns a copy with [Value.WithTTLIfNone] for every key.
func (v Values[K, V]) WithTTLIfNone(ttl time.Duration) *Values[K, V] {
	handle.Of(v.handle()).SetTTL(engine.IfNone, ttl)
	return &v
}

// WithDeadline returns a copy with [Value.WithDeadline] for every key.
func (v Values[K, V]) WithDeadline(t time.Time) *Values[K, V] {
	handle.Of(v.handle()).SetDeadline(t)
	return &v
}

// WithCodec returns a copy that uses cd for the values.
func (v Values[K, V]) WithCodec(cd codec.Codec[V]) *Values[K, V] {
	v.family().SetCodec(cd)
	return &v
}

// WithIDCodec returns a copy that uses cd to write an id into its key. A UUID needs
// codec.Text, and a struct a codec of its own, whose Decode is never called.
func (v Values[K, V]) WithIDCodec(cd codec.Codec[K]) *Values[K, V] {
	v.family().SetIDCodec(cd)
	return &v
}

// At returns the handle of id's key, with the family's codec and expiry. If id cannot be
// encoded, every call of that handle is ErrInvalid.
func (v *Values[K, V]) At(id K) *Value[V] {
	key, err := v.family().Key(id)
	value := &Value[V]{*handle.WithKey(v.handle(), key), v.family().Coder()}
	if err != nil {
		handle.Of(&value.Handle).SetKeyErr(err)
	}
	return value
}

// GetMany returns the values of ids (MGET). It leaves out an id whose key is missing. A key
// of another type is ErrWrongType; to tell the two apart, misses cost a second round trip.
func (v *Values[K, V]) GetMany(ctx context.Context, ids []K) (map[K]V, error) {
	const name = "Values.GetMany"
	return handle.Call(ctx, v.handle(), name, func(ctx context.Context) (map[K]V, error) {
		failure := handle.Of(v.handle()).Err()
		if failure != nil {
			return nil, failure
		}
		found := make(map[K]V, min(len(ids), family.TripKeys))
		for part := range slices.Chunk(ids, family.TripKeys) {
			keys, err := v.family().Keys(part)
			if err != nil {
				return nil, err
			}
			unsure := family.Read(ctx, handle.Client(v.handle()), name, keys, func(i int, data string, err error) {
				if err == client.ErrNotFound { //nolint:errorlint // a miss is bare
					return
				}
				if err == nil {
					found[part[i]], err = v.family().Decode(ctx, name, keys[i], data)
				}
				failure = cmp.Or(failure, err)
			})
			if failure == nil && len(unsure) > 0 {
				failure = family.CheckTypes(ctx, handle.Client(v.handle()), name, unsure)
			}
			if failure != nil {
				return nil, failure
			}
		}
		return found, nil
	})
}

// SetMany stores each of values under its id, as [Value.Set] does.
func (v *Values[K, V]) SetMany(ctx context.Context, values map[K]V) error {
	const name = "Values.SetMany"
	return handle.Do(ctx, v.handle(), name, func(ctx context.Context) error {
		sets := func(yield func(client.Op[struct{}]) bool) {
			for id, value := range values {
				if !yield(v.At(id).SetOp(value)) {
					return
				}
			}
		}
		return handle.RunAll(ctx, v.handle(), family.TripKeys, sets, nil)
	})
}

// Delete removes the keys of ids (UNLINK). It survives a lost reply.
func (v *Values[K, V]) Delete(ctx context.Context, ids ...K) error {
	const name = "Values.Delete"
	return handle.Do(ctx, v.handle(), name, func(ctx context.Context) error {
		return family.Unlink(ctx, handle.Client(v.handle()), name, ids, v.family().Keys)
	})
}
