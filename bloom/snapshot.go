package bloom

import (
	"encoding"
	"reflect"
	"strconv"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// Snapshot is a copy of a bitmap [Filter] in memory, made by [Filter.Snapshot] or
// [ReadSnapshot]. It is immutable and safe for concurrent use. It does not know the
// items that were added after it was taken, so its "absent" is only as new as it is.
type Snapshot[T any] struct {
	shards   []bitmapCopy
	taken    time.Time
	hash     func(item T) (digest, error)
	ownCodec bool // its items were not encoded by T's default codec
}

// bitmapCopy is the string at one key of a filter.
type bitmapCopy struct {
	data   string
	layers []layer
}

func (b *bitmapCopy) has(d digest) bool {
	rest := b.data[headerSize:]
	for _, l := range b.layers {
		if holds(l, rest[l.offset(d):], d) {
			return true
		}
		rest = rest[l.size():]
	}
	return false
}

// Contains reports whether item may have been added; false is certain for the time
// of [Snapshot.Taken]. With the default codec of a string or an integer type, it does
// not allocate. An item that cannot be encoded is ErrInvalid, and a nil Snapshot
// gives ErrNoFilter.
func (s *Snapshot[T]) Contains(item T) (bool, error) {
	const name = "bloom.Snapshot.Contains"
	if s.empty() {
		return false, &client.Error{Op: name, Err: ErrNoFilter}
	}
	d, err := s.hash(item)
	if err != nil {
		return false, &client.Error{Op: name, Err: err}
	}
	return s.shards[d.shardOf(len(s.shards))].has(d), nil
}

func (s *Snapshot[T]) empty() bool { return s == nil || len(s.shards) == 0 }

// Taken returns when the call of [Filter.Snapshot] began, by the clock of the machine
// that made it. For a nil Snapshot it returns the zero time.
func (s *Snapshot[T]) Taken() time.Time {
	if s.empty() {
		return time.Time{}
	}
	return s.taken
}

// WithCodec returns a copy that uses cd, and shares the memory of s. It is for the
// result of [ReadSnapshot], since a file cannot hold the codec of its filter.
func (s Snapshot[T]) WithCodec(cd codec.Codec[T]) *Snapshot[T] {
	s.ownCodec = true
	s.hash = hashBy(cd)
	return &s
}

func hashBy[T any](cd codec.Codec[T]) func(T) (digest, error) {
	coder := handle.UseCodec(new(client.Handle), cd)
	return func(item T) (digest, error) {
		data, err := coder.Encode(item)
		return digestOf(data), err
	}
}

func hashFailing[T any](err error) func(T) (digest, error) {
	return func(T) (digest, error) { return digest{}, err }
}

var errCodecMissing = engine.Invalid("the snapshot's filter had a codec of its own: give the same one to WithCodec")

// hashByDefault hashes the bytes of T's default codec. A codec returns these on the heap,
// which the benchmark's snapshot case shows, so strings and integers do without it.
func hashByDefault[T any]() func(T) (digest, error) {
	cd, err := codec.ForIdentity[T]()
	if err != nil {
		return hashFailing[T](err)
	}
	switch any(new(T)).(type) {
	case encoding.TextMarshaler, encoding.BinaryMarshaler:
		return hashBy(cd)
	}
	switch zero := reflect.Zero(reflect.TypeFor[T]()); {
	case zero.Kind() == reflect.String:
		return func(item T) (digest, error) { return digestOf(reflect.ValueOf(item).String()), nil }
	case zero.CanInt():
		return func(item T) (digest, error) {
			var digits [20]byte
			return digestOf(string(strconv.AppendInt(digits[:0], reflect.ValueOf(item).Int(), 10))), nil
		}
	case zero.CanUint():
		return func(item T) (digest, error) {
			var digits [20]byte
			return digestOf(string(strconv.AppendUint(digits[:0], reflect.ValueOf(item).Uint(), 10))), nil
		}
	}
	return hashBy(cd)
}
