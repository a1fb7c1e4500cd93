// Package codec turns Go values into the bytes that Redis stores, and back.
//
// A handle's type parameter picks its codec, by the first rule that fits. A
// pointer is stored as what it points to. A nil pointer is refused, unless the codec is [JSON].
//
//  1. A type that go-redis knows (string, []byte, numbers, bool, time.Time,
//     time.Duration, net.IP) is stored as the bytes that go-redis writes.
//  2. A type with both a text and a binary form, such as google/uuid's UUID,
//     is ambiguous, and a wrong guess would misread data silently. It gives
//     client.ErrInvalid until the handle's WithCodec is given [Text] or [Binary].
//     go-redis writes the binary form of such a value, and the text form of its
//     String().
//  3. Otherwise an encoding.BinaryMarshaler, an encoding.TextMarshaler, or a named
//     type's underlying kind, in that order.
//  4. Anything else is JSON, but not an interface type such as any, nor a struct
//     without exported fields, and not as an identity: a Bloom or HyperLogLog
//     item, or a member of a set, sorted set or geo index. There a new field would
//     change every item, so it takes an explicit codec, or a string made by [Join].
//
// Two identities are the same if their bytes are. So two types of rule 1 take an
// explicit codec there too: a time.Time, whose bytes depend on its zone, takes [UTC],
// and a net.IP, which holds an IPv4 address in 4 bytes or in 16, takes [Text].
// [AsValue] keeps the bytes that go-redis writes. Floats need no codec, but 0 and -0
// are two identities, and every NaN is the same one.
//
// What other clients stored is read if it has only one meaning. An integer may be
// written as 42.0 or 1e+15, but not as 42.5. A time may have a space for its T, an
// offset such as +0200 or +02, or the form of its String method, but must have a zone.
package codec

import (
	"encoding"
	"reflect"
	"strconv"
	"time"

	"github.com/rediskit/rediskit/internal/convert"
	"github.com/rediskit/rediskit/internal/engine"
)

// Codec converts between a T and its stored bytes, which a string holds. It
// must be safe for concurrent use.
type Codec[T any] interface {
	Encode(v T) (string, error)
	Decode(data string) (T, error)
}

// ForValue returns the codec that the package's rules pick for a value of type
// T, or client.ErrInvalid. Use it to build a codec on top of the default one.
func ForValue[T any]() (Codec[T], error) { return pick[T](convert.Value) }

// ForIdentity is like [ForValue], for an item or member.
func ForIdentity[T any]() (Codec[T], error) { return pick[T](convert.Identity) }

// Text stores a T by its MarshalText and UnmarshalText methods.
func Text[T encoding.TextMarshaler]() Codec[T] { return explicit[T](convert.Text) }

// Binary stores a T by its MarshalBinary and UnmarshalBinary methods, as
// go-redis does.
func Binary[T encoding.BinaryMarshaler]() Codec[T] { return explicit[T](convert.Binary) }

// JSON stores a T by encoding/json. A nil pointer is stored as null, and null is
// read as a nil pointer.
func JSON[T any]() Codec[T] { return explicit[T](convert.JSON) }

// UTC stores a time as RFC 3339 in UTC, so that one instant has the same bytes in
// every zone.
func UTC[T time.Time | *time.Time]() Codec[T] { return explicit[T](convert.UTC) }

// AsValue stores an item or member as the package's rules store a value. Equal
// values may then be different members, such as one instant in two zones. If the
// rules refuse T, each call of the codec gives client.ErrInvalid.
func AsValue[T any]() Codec[T] { return explicit[T](convert.Value) }

// Funcs makes a codec of two functions.
func Funcs[T any](encode func(T) (string, error), decode func(string) (T, error)) Codec[T] {
	return &funcs[T]{encode, decode}
}

type funcs[T any] struct {
	encode func(T) (string, error)
	decode func(string) (T, error)
}

func (f *funcs[T]) Encode(v T) (string, error)    { return f.encode(v) }
func (f *funcs[T]) Decode(data string) (T, error) { return f.decode(data) }

func pick[T any](form convert.Form) (Codec[T], error) {
	// The commonest types do without reflection.
	for _, c := range [...]any{stringCodec{}, integerCodec[int64]{}, integerCodec[int]{}} {
		if c, ok := c.(Codec[T]); ok {
			return c, nil
		}
	}
	return reflective[T](form)
}

func explicit[T any](form convert.Form) Codec[T] {
	c, err := reflective[T](form)
	if err != nil {
		return Funcs(func(T) (string, error) { return "", err }, func(string) (v T, _ error) { return v, err })
	}
	return c
}

func reflective[T any](form convert.Form) (Codec[T], error) {
	c, err := convert.For(reflect.TypeFor[T](), form)
	if err != nil {
		return nil, engine.Invalid("%w", err)
	}
	encode := func(v T) (string, error) { return c.Encode(reflect.ValueOf(&v).Elem()) }
	decode := func(data string) (v T, err error) {
		err = c.Decode(data, reflect.ValueOf(&v).Elem())
		return v, err
	}
	return Funcs(encode, decode), nil
}

type stringCodec struct{}

func (stringCodec) Encode(v string) (string, error)    { return v, nil }
func (stringCodec) Decode(data string) (string, error) { return data, nil }

type integerCodec[T int | int64] struct{}

func (integerCodec[T]) Encode(v T) (string, error) { return strconv.FormatInt(int64(v), 10), nil }

func (integerCodec[T]) Decode(data string) (T, error) {
	n, err := convert.ParseInt(data, 64)
	if err == nil && int64(T(n)) != n {
		err = strconv.ErrRange
	}
	return T(n), err
}
