// Package reply decodes the generic values that go-redis reads. Each decoder
// takes the RESP2 and RESP3 forms of a reply, and the form that it has after
// passing through a script.
package reply

import (
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Unexpected returns the error for a reply of the wrong shape, or the error
// that stands in place of an array element.
func Unexpected(reply any) error {
	if err, ok := reply.(error); ok {
		return err
	}
	if reply == nil {
		return engine.ErrNotFound
	}
	return fmt.Errorf("unexpected reply of type %T", reply)
}

// None ignores the reply.
func None(any) (struct{}, error) { return struct{}{}, nil }

// Present reads the reply of a BoolCmd.
func Present(reply any) (bool, error) { return reply.(*redis.BoolCmd).Val(), nil }

// String reads a string. A nil reply is ErrNotFound, here and in the other
// decoders of one value.
func String(reply any) (string, error) {
	switch reply := reply.(type) {
	case string:
		return reply, nil
	case *redis.StringCmd:
		return reply.Val(), nil
	}
	return "", Unexpected(reply)
}

// Text reads a string, and takes a nil reply for an empty one.
func Text(reply any) (string, error) {
	if reply == nil {
		return "", nil
	}
	return String(reply)
}

// Strings reads the reply of a StringSliceCmd. A nil reply is an empty one.
func Strings(reply any) []string {
	if reply == nil {
		return nil
	}
	return reply.(*redis.StringSliceCmd).Val()
}

// Map reads the reply of a MapStringStringCmd.
func Map(reply any) map[string]string { return reply.(*redis.MapStringStringCmd).Val() }

// Int reads an integer.
func Int(reply any) (int64, error) {
	switch v := reply.(type) {
	case int64:
		return v, nil
	case string:
		return strconv.ParseInt(v, 10, 64)
	}
	return 0, Unexpected(reply)
}

// Bool reads a boolean, or whether an integer is other than 0.
func Bool(reply any) (bool, error) {
	if b, ok := reply.(bool); ok {
		return b, nil
	}
	n, err := Int(reply)
	return n != 0, err
}

// Float reads a floating-point number.
func Float(reply any) (float64, error) {
	switch v := reply.(type) {
	case float64:
		return v, nil
	case int64:
		return float64(v), nil
	case string:
		return strconv.ParseFloat(v, 64)
	}
	return 0, Unexpected(reply)
}

// Array reads an array. A nil reply is an empty one.
func Array(reply any) ([]any, error) {
	if a, ok := reply.([]any); ok || reply == nil {
		return a, nil
	}
	return nil, Unexpected(reply)
}

// Tuple reads an array of exactly n elements.
func Tuple(reply any, n int) ([]any, error) {
	a, ok := reply.([]any)
	if !ok {
		return nil, Unexpected(reply)
	}
	if len(a) != n {
		return nil, fmt.Errorf("unexpected reply of %d elements in place of %d", len(a), n)
	}
	return a, nil
}

// Only makes a decoder for an array of one element.
func Only[T any](decode func(any) (T, error)) func(any) (T, error) {
	return func(reply any) (T, error) {
		a, err := Tuple(reply, 1)
		if err != nil {
			var zero T
			return zero, err
		}
		return decode(a[0])
	}
}

// Slice makes a decoder for an array.
func Slice[T any](decode func(any) (T, error)) func(any) ([]T, error) {
	return func(reply any) ([]T, error) {
		a, err := Array(reply)
		if err != nil {
			return nil, err
		}
		out := make([]T, len(a))
		for i, element := range a {
			if out[i], err = decode(element); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
}

// Pairs calls each for the names and values of a flat array.
func Pairs(reply any, each func(name string, value any)) error {
	a, err := Array(reply)
	for ; err == nil && len(a) >= 2; a = a[2:] {
		var name string
		name, err = String(a[0])
		each(name, a[1])
	}
	return err
}
