package handle

import (
	"errors"
	"reflect"
	"sync"

	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Coder applies a codec to arguments and replies. Its functions are made once
// for each codec, so that an operation allocates no closure.
type Coder[T any] struct {
	Codec codec.Codec[T] // nil if Err is set
	Err   error          // why T has no usable codec

	One    func(reply any) (T, error)           // decodes one value
	Many   func(reply any) ([]T, error)         // decodes an array that was read AsStrings
	Popped func(reply any) ([]T, error)         // is like Many, and keeps what it can of an array with errors
	Add    func(args []any, v T) ([]any, error) // appends one encoded value
}

func newCoder[T any](cd codec.Codec[T], err error) *Coder[T] {
	c := &Coder[T]{Codec: cd, Err: err}
	c.One = func(r any) (T, error) { return c.Field("", r) }
	c.Popped, c.Many = c.salvage, func(r any) ([]T, error) { return Whole(c.salvage(r)) }
	c.Add = func(args []any, v T) ([]any, error) {
		data, err := c.Encode(v)
		return append(args, data), err
	}
	return c
}

var valueCoders, identityCoders sync.Map // reflect.Type to *Coder

// Values returns the default coder for values of type T.
func Values[T any]() *Coder[T] { return cached[T](false) }

// BindValues binds a new handle whose values are of type T to the key name. It is one
// call that is not inlined, so that constructors are, and a short-lived handle needs no
// allocation.
//
//go:noinline
func BindValues[T any](h *Handle, coder **Coder[T], c *engine.Client, name string) {
	*h, *coder = New(c, name), cached[T](false)
	h.codecErr = (*coder).Err
}

// BindIdentities is like BindValues, for items or members of type T.
//
//go:noinline
func BindIdentities[T any](h *Handle, coder **Coder[T], c *engine.Client, name string) {
	*h, *coder = New(c, name), cached[T](true)
	h.codecErr = (*coder).Err
}

// Strings is the commonest coder, which is not worth a lookup.
var Strings = newCoder(codec.ForValue[string]())

func cached[T any](identity bool) *Coder[T] {
	if c, ok := any(Strings).(*Coder[T]); ok {
		return c
	}
	cache := &valueCoders
	if identity {
		cache = &identityCoders
	}
	c, ok := cache.Load(reflect.TypeFor[T]())
	if !ok {
		pick := codec.ForValue[T]
		if identity {
			pick = codec.ForIdentity[T]
		}
		c, _ = cache.LoadOrStore(reflect.TypeFor[T](), newCoder(pick()))
	}
	return c.(*Coder[T])
}

// UseCodec returns the coder for a caller's codec. Call it on a copy of h.
func UseCodec[T any](h *Handle, cd codec.Codec[T]) *Coder[T] {
	if h.codecErr = nil; cd == nil {
		h.codecErr = engine.Invalid("the codec is nil")
	}
	return newCoder(cd, h.codecErr)
}

// Encode returns the bytes of v, or ErrInvalid.
func (c *Coder[T]) Encode(v T) (string, error) {
	if c.Err != nil {
		return "", c.Err
	}
	data, err := c.Codec.Encode(v)
	if err != nil && !errors.Is(err, engine.ErrInvalid) {
		err = engine.Invalid("cannot encode the %v: %w", reflect.TypeFor[T](), err)
	}
	return data, err
}

// Decode reads the bytes of a value. The field, if any, is named in an error.
func (c *Coder[T]) Decode(field, data string) (T, error) {
	v, err := c.Codec.Decode(data)
	if err != nil {
		var zero T
		return zero, &engine.DecodeError{Field: field, Data: data, Err: err}
	}
	return v, nil
}

// Field decodes a reply that is the value of a hash field.
func (c *Coder[T]) Field(field string, r any) (T, error) {
	data, err := reply.String(r)
	if err != nil {
		var zero T
		return zero, err
	}
	return c.Decode(field, data)
}

func (c *Coder[T]) salvage(r any) ([]T, error) {
	stored := reply.Strings(r)
	if values, ok := any(stored).([]T); ok && any(c) == any(Strings) && stored != nil {
		return values, nil
	}
	return Salvage(stored, func(data string) (T, error) { return c.Decode("", data) })
}

// Salvage returns the elements that decode, and an error for each of the others.
func Salvage[S, T any](stored []S, decode func(S) (T, error)) ([]T, error) {
	var failures []error
	values := make([]T, 0, len(stored))
	for _, s := range stored {
		if v, err := decode(s); err != nil {
			failures = append(failures, err)
		} else {
			values = append(values, v)
		}
	}
	return values, errors.Join(failures...)
}

// Whole drops a result that is only partly there.
func Whole[T any](v T, err error) (T, error) {
	if err != nil {
		var zero T
		return zero, err
	}
	return v, nil
}
