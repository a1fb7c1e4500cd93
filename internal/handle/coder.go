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

	One  func(reply any) (T, error)           // decodes one value
	Many func(reply any) ([]T, error)         // decodes an array, and keeps what it can of one with errors
	Add  func(args []any, v T) ([]any, error) // appends one encoded value
}

func newCoder[T any](cd codec.Codec[T], err error) *Coder[T] {
	c := &Coder[T]{Codec: cd, Err: err}
	c.One = func(r any) (T, error) { return c.Field("", r) }
	c.Many = c.many
	c.Add = func(args []any, v T) ([]any, error) {
		data, err := c.Encode(v)
		return append(args, data), err
	}
	return c
}

var valueCoders, identityCoders sync.Map // reflect.Type to *Coder

// Values returns the default coder for values of type T.
func Values[T any]() *Coder[T] { return cached[T](&valueCoders, false) }

// OfValues binds a handle that stores values of type T.
func OfValues[T any](c *engine.Client, name string) (Handle, *Coder[T]) {
	return bind(c, name, Values[T]())
}

// OfIdentities binds a handle whose items or members are of type T.
func OfIdentities[T any](c *engine.Client, name string) (Handle, *Coder[T]) {
	return bind(c, name, cached[T](&identityCoders, true))
}

func bind[T any](c *engine.Client, name string, coder *Coder[T]) (Handle, *Coder[T]) {
	h := New(c, name)
	h.codecErr = coder.Err
	return h, coder
}

func cached[T any](cache *sync.Map, identity bool) *Coder[T] {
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

func (c *Coder[T]) many(r any) ([]T, error) {
	stored, err := reply.Strings(r)
	values, failures := make([]T, 0, len(stored)), []error{err}
	for _, data := range stored {
		if v, err := c.Decode("", data); err != nil {
			failures = append(failures, err)
		} else {
			values = append(values, v)
		}
	}
	return values, errors.Join(failures...)
}
