package bound

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/merge"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/scan"
)

// Hash is a Redis hash whose values are all of type V. For fields of different
// types, see [Struct].
type Hash[V any] struct {
	client.Handle
	coder *handle.Coder[V]
}

// NewHash binds a Hash to the key name.
func NewHash[V any](c *client.Client, name string) *Hash[V] {
	h, coder := handle.OfValues[V](c, name)
	return &Hash[V]{h, coder}
}

var (
	mergeHashGets = merge.Lookups("hmget")

	hashSet    = &handle.Variadic{Name: "Hash.Set", Command: "hset", Width: 2, Effect: engine.Idempotent, Merge: merge.Appending(3000)}
	hashRemove = &handle.Variadic{Name: "Hash.Remove", Command: "hdel", Width: 1, Effect: engine.SameData}
)

// Get returns the value of field (HGET), or ErrNotFound.
func (h *Hash[V]) Get(ctx context.Context, field string) (V, error) { return h.GetOp(field).Run(ctx) }

// GetOp is the Op of Get.
func (h *Hash[V]) GetOp(field string) client.Op[V] {
	coder := h.coder
	d := handle.Read(&h.Handle, "Hash.Get", "hget", field).AsString().Merging(mergeHashGets)
	return handle.Op(d, func(r any) (V, error) { return coder.Field(field, r) })
}

// GetMany returns those of the fields that exist, with their values (HMGET).
func (h *Hash[V]) GetMany(ctx context.Context, fields []string) (map[string]V, error) {
	all, err := handle.RunChunks(ctx, &h.Handle, hashGetMany.Name, fields, h.GetManyOp, func(all, part map[string]V) map[string]V {
		maps.Copy(all, part)
		return all
	})
	if all == nil && err == nil {
		all = map[string]V{}
	}
	return all, err
}

var hashGetMany = &handle.Variadic{Name: "Hash.GetMany", Command: "hmget", Width: 1, Effect: engine.Read}

// GetManyOp is the Op of GetMany.
func (h *Hash[V]) GetManyOp(fields []string) client.Op[map[string]V] {
	fields = slices.Clone(fields)
	return handle.VariadicOp(&h.Handle, hashGetMany, fields, handle.AddString, func(r any) (map[string]V, error) {
		values, err := reply.Tuple(r, len(fields))
		found := make(map[string]V, len(fields))
		for i := 0; err == nil && i < len(values); i++ {
			if values[i] != nil {
				found[fields[i]], err = h.coder.Field(fields[i], values[i])
			}
		}
		return handle.ZeroOnError(found, err)
	})
}

// GetAll returns the whole hash (HGETALL). It holds the server for as long as
// that takes: use [Hash.Scan] for a large one.
func (h *Hash[V]) GetAll(ctx context.Context) (map[string]V, error) { return h.GetAllOp().Run(ctx) }

// GetAllOp is the Op of GetAll.
func (h *Hash[V]) GetAllOp() client.Op[map[string]V] {
	return handle.Op(handle.Read(&h.Handle, "Hash.GetAll", "hgetall").AsMap(), func(r any) (map[string]V, error) {
		stored := reply.Map(r)
		if all, ok := any(stored).(map[string]V); ok && any(h.coder) == any(handle.Strings) && stored != nil {
			return all, nil
		}
		all := make(map[string]V, len(stored))
		for field, data := range stored {
			v, err := h.coder.Decode(field, data)
			if err != nil {
				return nil, err
			}
			all[field] = v
		}
		return all, nil
	})
}

// Fields returns the names of all fields (HKEYS), with the same caution as GetAll.
func (h *Hash[V]) Fields(ctx context.Context) ([]string, error) { return h.FieldsOp().Run(ctx) }

// FieldsOp is the Op of Fields.
func (h *Hash[V]) FieldsOp() client.Op[[]string] {
	return handle.Op(handle.Read(&h.Handle, "Hash.Fields", "hkeys").AsStrings(), handle.Strings.Many)
}

// Set stores the value of field (HSET).
func (h *Hash[V]) Set(ctx context.Context, field string, value V) error {
	return h.SetOp(field, value).Exec(ctx)
}

// SetOp is the Op of Set.
func (h *Hash[V]) SetOp(field string, value V) client.Op[struct{}] {
	data, err := h.coder.Encode(value)
	d := handle.Write(&h.Handle, hashSet.Name, hashSet.Effect, hashSet.Command, field, data)
	return handle.Op(d.Merging(hashSet.Merge).Check(err), reply.None)
}

// SetMany stores the given fields and leaves the others (HSET).
func (h *Hash[V]) SetMany(ctx context.Context, fields map[string]V) error {
	return h.SetSeq(ctx, maps.All(fields))
}

// SetManyOp is the Op of SetMany.
func (h *Hash[V]) SetManyOp(fields map[string]V) client.Op[struct{}] {
	return handle.VariadicOp(&h.Handle, hashSet, slices.Collect(entries(maps.All(fields))), h.addEntry, reply.None)
}

// SetSeq is like SetMany, for an iterator.
func (h *Hash[V]) SetSeq(ctx context.Context, fields iter.Seq2[string, V]) error {
	_, err := handle.RunSeq(ctx, &h.Handle, hashSet, entries(fields), h.addEntry, reply.None, nil)
	return err
}

func (h *Hash[V]) addEntry(args *handle.Args, e scan.Entry[V]) error {
	args.AddString(e.Field)
	return h.coder.Add(args, e.Value)
}

func entries[V any](fields iter.Seq2[string, V]) iter.Seq[scan.Entry[V]] {
	return handle.Zip(fields, func(field string, value V) scan.Entry[V] { return scan.Entry[V]{Field: field, Value: value} })
}

// SetIfAbsent stores the value if field does not exist, and reports whether it
// did so (HSETNX).
func (h *Hash[V]) SetIfAbsent(ctx context.Context, field string, value V) (bool, error) {
	return h.SetIfAbsentOp(field, value).Run(ctx)
}

// SetIfAbsentOp is the Op of SetIfAbsent.
func (h *Hash[V]) SetIfAbsentOp(field string, value V) client.Op[bool] {
	data, err := h.coder.Encode(value)
	return handle.Op(handle.Write(&h.Handle, "Hash.SetIfAbsent", engine.SameData, "hsetnx", field, data).Check(err), reply.Bool)
}

// Remove deletes fields and returns how many existed (HDEL).
func (h *Hash[V]) Remove(ctx context.Context, fields ...string) (int64, error) {
	return handle.RunCounting(ctx, &h.Handle, hashRemove, fields, handle.AddString)
}

// RemoveOp is the Op of Remove.
func (h *Hash[V]) RemoveOp(fields ...string) client.Op[int64] {
	return handle.VariadicOp(&h.Handle, hashRemove, fields, handle.AddString, reply.Int)
}

// Contains reports whether field exists (HEXISTS).
func (h *Hash[V]) Contains(ctx context.Context, field string) (bool, error) {
	return h.ContainsOp(field).Run(ctx)
}

// ContainsOp is the Op of Contains.
func (h *Hash[V]) ContainsOp(field string) client.Op[bool] {
	return handle.Op(handle.Read(&h.Handle, "Hash.Contains", "hexists", field), reply.Bool)
}

// Len returns the number of fields (HLEN).
func (h *Hash[V]) Len(ctx context.Context) (int64, error) { return h.LenOp().Run(ctx) }

// LenOp is the Op of Len.
func (h *Hash[V]) LenOp() client.Op[int64] {
	return handle.Op(handle.Read(&h.Handle, "Hash.Len", "hlen"), reply.Int)
}

// IncrBy adds delta to the integer in field, 0 if it is missing, and returns the
// sum (HINCRBY). As in [Value.IncrBy], the sum must fit V.
func (h *Hash[V]) IncrBy(ctx context.Context, field string, delta int64) (int64, error) {
	return h.IncrByOp(field, delta).Run(ctx)
}

// IncrByOp is the Op of IncrBy.
func (h *Hash[V]) IncrByOp(field string, delta int64) client.Op[int64] {
	return incrByOp(&h.Handle, h.coder, "Hash.IncrBy", "hincrby", delta, field, delta)
}

// IncrByFloat is like IncrBy, for a V that can hold a fraction (HINCRBYFLOAT).
func (h *Hash[V]) IncrByFloat(ctx context.Context, field string, delta float64) (float64, error) {
	return h.IncrByFloatOp(field, delta).Run(ctx)
}

// IncrByFloatOp is the Op of IncrByFloat.
func (h *Hash[V]) IncrByFloatOp(field string, delta float64) client.Op[float64] {
	return incrByFloatOp(&h.Handle, h.coder, "Hash.IncrByFloat", "hincrbyfloat", delta, field, delta)
}

// Scan iterates over the fields and their values; see package scan.
func (h *Hash[V]) Scan(ctx context.Context, o scan.Options) iter.Seq2[scan.Entry[V], error] {
	return scanning(ctx, &h.Handle, "Hash.Scan", o, scan.Hash, func(e scan.Entry[string]) (scan.Entry[V], error) {
		v, err := h.coder.Decode(e.Field, e.Value)
		return scan.Entry[V]{Field: e.Field, Value: v}, err
	})
}
