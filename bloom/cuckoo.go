package bloom

import (
	"context"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Cuckoo is a Cuckoo filter of T: like a [Filter], but items can be removed. It calls
// up to 2.5% of absent items present at its capacity, and does not grow.
//
// It needs the RedisBloom module, and gives ErrUnsupported without. Only Create makes
// the key; all else gives [ErrNoSketch] if that is missing. A write is applied at most
// once. The handle is immutable, cheap to make and safe for concurrent use.
type Cuckoo[T any] struct {
	client.Handle
	coder  *handle.Coder[T]
	config CuckooConfig
}

// CuckooConfig describes the filter that [Cuckoo.Create] makes.
type CuckooConfig struct {
	// Capacity is the number of items to make room for, at most 2^29. Each takes 1.25
	// to 2.5 bytes. There is no default.
	Capacity int64
}

const maxCuckooCapacity = 1 << 29

// NewCuckoo binds a Cuckoo to the key name. It does no I/O; a bad cfg makes Create ErrInvalid.
func NewCuckoo[T any](c *client.Client, name string, cfg CuckooConfig) *Cuckoo[T] {
	h, coder := bind[T](c, name)
	return &Cuckoo[T]{h, coder, cfg}
}

var (
	cuckooType = sketchType{"MBbloomCF", "cf.info"}

	cuckooInsert = &sketchCommand{of: cuckooType, word: "cf.insert", options: []any{"nocreate", "items"}, effect: engine.Once, merge: mergeSketchItems(1)}
	cuckooExists = &sketchCommand{of: cuckooType, word: "cf.mexists", effect: engine.Read, merge: mergeSketchItems(1), needsScript: true}
	cuckooDelete = &sketchCommand{of: cuckooType, word: "cf.del", effect: engine.Once, merge: mergeSketchItems(1), needsScript: true}
)

// Create makes an empty filter unless the key holds one, of whatever size, and reports
// whether it did (CF.RESERVE).
func (f *Cuckoo[T]) Create(ctx context.Context) (created bool, err error) {
	return f.CreateOp().Run(ctx)
}

// CreateOp is the Op of Create.
func (f *Cuckoo[T]) CreateOp() client.Op[bool] {
	var err error
	capacity := f.config.Capacity
	switch {
	case capacity < 1 || capacity > maxCuckooCapacity:
		err = engine.Invalid("Capacity is %d, and must be from 1 to %d", capacity, maxCuckooCapacity)
	case slices.Contains([]string{"bucketsize", "maxiterations", "expansion"}, strings.ToLower(f.Key())):
		err = engine.Invalid("RedisBloom takes this key for an option of CF.RESERVE")
	}
	// Items stop fitting before all slots are taken, hence the spare ones. A filter that may
	// expand would add a whole table for every few repeats of one item.
	slots := capacity + capacity/4 + 64
	return createSketchOp(&f.Handle, "bloom.Cuckoo.Create", cuckooType, err,
		"cf.reserve", slots, "bucketsize", 4, "maxiterations", 500, "expansion", 0)
}

// Add stores a copy of item, also if it is present (CF.INSERT). Each copy takes one
// Remove. It gives ErrFull if there is no room, as for the ninth copy of an item.
func (f *Cuckoo[T]) Add(ctx context.Context, item T) error { return errorOf(f.adding().one(ctx, item)) }

// AddOp is the Op of Add.
func (f *Cuckoo[T]) AddOp(item T) client.Op[struct{}] { return f.adding().op(item) }

func (f *Cuckoo[T]) adding() sketchCall[T, struct{}] {
	decode := func(element any) (struct{}, error) {
		stored, err := decodeStored(element)
		if err == nil && !stored {
			err = ErrFull
		}
		return struct{}{}, err
	}
	return sketchCall[T, struct{}]{&f.Handle, "bloom.Cuckoo.Add", cuckooInsert, f.coder.Add, decode}
}

// AddMany is Add for any number of items, and says of each whether it was stored. It is
// atomic for each 1000. With ErrFull it still returns the results.
func (f *Cuckoo[T]) AddMany(ctx context.Context, items []T) (stored []bool, err error) {
	const name = "bloom.Cuckoo.AddMany"
	return handle.Call(ctx, &f.Handle, name, func(ctx context.Context) ([]bool, error) {
		stored, err := sketchCall[T, bool]{&f.Handle, name, cuckooInsert, f.coder.Add, decodeStored}.send(ctx, name, items)
		if slices.Contains(stored, false) {
			err = ErrFull
		}
		return stored, err
	})
}

// decodeStored reads the result of CF.INSERT, which for no room is -1, or false in RESP3.
func decodeStored(element any) (bool, error) {
	stored, err := reply.Bool(element)
	return stored && element != int64(-1), err
}

func (f *Cuckoo[T]) asking() sketchCall[T, bool] {
	return sketchCall[T, bool]{&f.Handle, "bloom.Cuckoo.Contains", cuckooExists, f.coder.Add, reply.Bool}
}

func (f *Cuckoo[T]) removing() sketchCall[T, bool] {
	return sketchCall[T, bool]{&f.Handle, "bloom.Cuckoo.Remove", cuckooDelete, f.coder.Add, reply.Bool}
}

// Contains reports whether item may be in the filter; false is certain (CF.MEXISTS).
func (f *Cuckoo[T]) Contains(ctx context.Context, item T) (bool, error) {
	return f.ContainsOp(item).Run(ctx)
}

// ContainsOp is the Op of Contains.
func (f *Cuckoo[T]) ContainsOp(item T) client.Op[bool] {
	return f.asking().op(item)
}

// ContainsMany is Contains for any number of items, with a result for each in their order.
func (f *Cuckoo[T]) ContainsMany(ctx context.Context, items []T) ([]bool, error) {
	return f.asking().many(ctx, items)
}

// Remove takes out one copy of item, and reports whether it found one (CF.DEL). Remove
// only what was added: an item that merely seems present takes another's copy with it,
// and that one is then called absent.
func (f *Cuckoo[T]) Remove(ctx context.Context, item T) (bool, error) {
	return f.RemoveOp(item).Run(ctx)
}

// RemoveOp is the Op of Remove.
func (f *Cuckoo[T]) RemoveOp(item T) client.Op[bool] {
	return f.removing().op(item)
}

// RemoveMany is Remove for any number of items, with a result for each in their order.
// It is atomic for each 1000.
func (f *Cuckoo[T]) RemoveMany(ctx context.Context, items []T) ([]bool, error) {
	return f.removing().many(ctx, items)
}
