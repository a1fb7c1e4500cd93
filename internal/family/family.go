// Package family is the inside of a bound.Values, which package cache needs too: the keys of
// one prefix, and commands on many keys wherever these lie.
package family

import (
	"context"
	"reflect"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Family is the keys that hold a V each, and whose names are a prefix and an id. Its fields
// are hidden, because bound.Values has the same. Its Set methods are for a copy that nobody
// shares yet.
type Family[K comparable, V any] struct {
	prefix client.Handle // its key is the prefix, and its options are those of every key
	coder  *handle.Coder[V]
	ids    codec.Codec[K]
	idsErr error
}

// New returns the family of prefix, under c's own.
func New[K comparable, V any](c *client.Client, prefix string) *Family[K, V] {
	f := new(Family[K, V])
	f.prefix, f.coder = handle.OfValues[V](c, prefix)
	f.ids, f.idsErr = codec.ForIdentity[K]()
	if f.idsErr != nil {
		f.idsErr = engine.Invalid("an id of type %v needs a codec: see Values.WithIDCodec", reflect.TypeFor[K]())
	}
	return f
}

// Handle returns a handle whose key is the prefix, and whose options are those of every key.
func (f *Family[K, V]) Handle() *client.Handle { return &f.prefix }

// Coder returns the coder of the values.
func (f *Family[K, V]) Coder() *handle.Coder[V] { return f.coder }

// SetCodec makes cd the codec of the values.
func (f *Family[K, V]) SetCodec(cd codec.Codec[V]) { f.coder = handle.UseCodec(&f.prefix, cd) }

// SetIDCodec makes cd the codec of the ids.
func (f *Family[K, V]) SetIDCodec(cd codec.Codec[K]) {
	f.ids, f.idsErr = cd, nil
	if cd == nil {
		f.idsErr = engine.Invalid("the codec of the ids is nil")
	}
}

// Key returns the full key of id.
func (f *Family[K, V]) Key(id K) (string, error) {
	if f.idsErr != nil {
		return "", f.idsErr
	}
	text, err := f.ids.Encode(id)
	if err != nil {
		return "", engine.Invalid("cannot encode the id: %w", err)
	}
	return f.prefix.Key() + text, nil
}

// Keys returns the full keys of ids.
func (f *Family[K, V]) Keys(ids []K) (keys []string, err error) {
	keys = make([]string, len(ids))
	for i, id := range ids {
		keys[i], err = f.Key(id)
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// Decode reads the bytes of key, which its error names.
func (f *Family[K, V]) Decode(ctx context.Context, name, key, data string) (V, error) {
	value, err := f.coder.Decode("", data)
	return value, handle.Client(&f.prefix).Named(ctx, name, key, err)
}

// Read fetches the bytes of up to [TripKeys] keys, and passes each key's to each. The error
// for a missing key is the bare ErrNotFound. MGET says the same of a key of another type, so
// Read returns the keys of which it has said so, for [CheckTypes].
func Read(ctx context.Context, c *engine.Client, name string, keys []string, each func(i int, data string, err error)) (unsure []string) {
	Spread{
		Keys:  keys,
		Limit: commandKeys,
		Request: func(group []int) *engine.Request {
			if len(group) == 1 {
				return onKeys(name, engine.Read, "get", keys, group)
			}
			return onKeys(name, engine.Read, "mget", keys, group)
		},
		Result: func(group []int, r any, err error) {
			if len(group) == 1 {
				EachString(group, []any{r}, err, each)
				return
			}
			EachString(group, r, err, each)
			values, _ := r.([]any)
			for n, value := range values[:min(len(values), len(group))] {
				if value == nil {
					unsure = append(unsure, keys[group[n]])
				}
			}
		},
	}.Send(ctx, c)
	return unsure
}

// CheckTypes gives ErrWrongType if one of keys holds something other than a string. It is for
// keys that are likely to be missing, which one EXISTS shows for many.
func CheckTypes(ctx context.Context, c *engine.Client, name string, keys []string) (failure error) {
	var suspects []string
	Spread{
		Keys:    keys,
		Limit:   commandKeys,
		Request: func(group []int) *engine.Request { return onKeys(name, engine.Read, "exists", keys, group) },
		Result: func(group []int, existing any, err error) {
			failure = engine.Graver(failure, err)
			if existing == int64(0) {
				return
			}
			for _, i := range group {
				suspects = append(suspects, keys[i])
			}
		},
	}.Send(ctx, c)
	if failure != nil {
		return failure
	}

	// A key that exists may also be a string that was set meanwhile.
	Spread{
		Keys:    suspects,
		Limit:   1,
		Request: func(group []int) *engine.Request { return onKeys(name, engine.Read, "get", suspects, group) },
		Result:  func(_ []int, _ any, err error) { failure = engine.Graver(failure, err) },
	}.Send(ctx, c)
	return failure
}

// EachString shares among a group the outcome of a command that replies with a string for each key.
func EachString(group []int, r any, err error, each func(i int, data string, err error)) {
	var elements []any
	if err == nil {
		elements, err = reply.Tuple(r, len(group))
	}
	for n, i := range group {
		if err != nil {
			each(i, "", err)
			continue
		}
		data, err := reply.String(elements[n])
		each(i, data, err)
	}
}

// Unlink removes the keys of any number of items. It stops after a round trip that fails.
func Unlink[T any](ctx context.Context, c *engine.Client, name string, items []T, keysOf func([]T) ([]string, error)) error {
	for part := range slices.Chunk(items, TripKeys) {
		keys, err := keysOf(part)
		if err != nil {
			return err
		}
		err = UnlinkKeys(ctx, c, name, keys)
		if err != nil {
			return err
		}
	}
	return nil
}

// UnlinkKeys removes up to [TripKeys] keys.
func UnlinkKeys(ctx context.Context, c *engine.Client, name string, keys []string) (failure error) {
	Spread{
		Keys:  keys,
		Limit: commandKeys,
		Request: func(group []int) *engine.Request {
			return onKeys(name, engine.Idempotent, "unlink", keys, group)
		},
		Result: func(_ []int, _ any, err error) { failure = engine.Graver(failure, err) },
	}.Send(ctx, c)
	return failure
}

// onKeys returns "command key…" for the keys of a group.
func onKeys(name string, effect engine.Effect, command any, keys []string, group []int) *engine.Request {
	r := &engine.Request{Name: name, Effect: effect, Command: command, Key: keys[group[0]]}
	r.Others = make([]string, len(group)-1)
	for n, i := range group[1:] {
		r.Others[n] = keys[i]
	}
	return r
}
