package handle

import (
	"errors"
	"reflect"
	"sync"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Coder applies a codec to arguments and replies. Its functions are made once
// for each codec, so that an operation allocates no closure.
type Coder[T any] struct {
	Codec codec.Codec[T] // nil if Err is set
	Err   error          // why T has no usable codec

	One    func(reply any) (T, error)   // decodes one value
	Many   func(reply any) ([]T, error) // decodes an array that was read AsStrings
	Popped func(reply any) ([]T, error) // is like Many, and keeps what it can of an array with errors
	Add    Appender[T]                  // appends one encoded value

	// Arithmetic says which of the server's own changes leave bytes that the codec can read.
	Arithmetic func() Arithmetic
}

func newCoder[T any](cd codec.Codec[T], err error) *Coder[T] {
	c := &Coder[T]{Codec: cd, Err: err}
	c.One = func(r any) (T, error) { return c.Field("", r) }
	c.Popped = c.decodeEach
	c.Many = func(r any) ([]T, error) { return ZeroOnError(c.decodeEach(r)) }
	c.Add = func(args *Args, v T) error {
		data, err := c.Encode(v)
		args.AddString(data)
		return err
	}
	c.Arithmetic = sync.OnceValue(func() Arithmetic { return arithmeticOf(cd) })
	return c
}

var valueCoders, identityCoders sync.Map // reflect.Type to *Coder

// Values returns the default coder for values of type T.
func Values[T any]() *Coder[T] { return cached[T](false) }

// OfValues binds a handle whose values are of type T to the key name.
func OfValues[T any](c *client.Client, name string) (client.Handle, *Coder[T]) {
	return withCoder(New(c, name), cached[T](false))
}

// OfIdentities is like OfValues, for items or members of type T.
func OfIdentities[T any](c *client.Client, name string) (client.Handle, *Coder[T]) {
	return withCoder(New(c, name), cached[T](true))
}

func withCoder[T any](h client.Handle, coder *Coder[T]) (client.Handle, *Coder[T]) {
	if coder.Err != nil {
		Of(&h).SetCodecErr(coder.Err)
	}
	return h, coder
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
func UseCodec[T any](h *client.Handle, cd codec.Codec[T]) *Coder[T] {
	var err error
	if cd == nil {
		err = engine.Invalid("the codec is nil")
	}
	Of(h).SetCodecErr(err)
	return newCoder(cd, err)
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
		return zero, &client.DecodeError{Field: field, Data: data, Err: err}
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

func (c *Coder[T]) decodeEach(r any) ([]T, error) {
	stored := reply.Strings(r)
	if values, ok := any(stored).([]T); ok && any(c) == any(Strings) && stored != nil {
		return values, nil
	}
	return DecodeEach(stored, func(data string) (T, error) { return c.Decode("", data) })
}

// DecodeEach returns the elements that decode, and an error for each of the others.
func DecodeEach[S, T any](stored []S, decode func(S) (T, error)) ([]T, error) {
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

// ZeroOnError drops a result that is only partly there.
func ZeroOnError[T any](v T, err error) (T, error) {
	if err != nil {
		var zero T
		return zero, err
	}
	return v, nil
}
