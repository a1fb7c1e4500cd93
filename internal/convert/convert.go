// Package convert picks, by reflection, how a Go type becomes bytes. Package
// codec documents the rules; struct hashes apply them to each field.
package convert

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"reflect"
	"time"
)

// Form is a way to store a value.
type Form uint8

const (
	// Value picks the form from the type, with JSON as the last resort.
	Value Form = iota
	// Identity is like Value, but refuses to fall back to JSON.
	Identity
	// Text uses MarshalText and UnmarshalText.
	Text
	// Binary uses MarshalBinary and UnmarshalBinary.
	Binary
	// JSON uses encoding/json.
	JSON
)

// Converter turns addressable values of one type into bytes and back.
type Converter struct {
	Encode func(v reflect.Value) (string, error)
	Decode func(data string, into reflect.Value) error
}

// For returns the converter for t, or explains why t cannot have that form.
func For(t reflect.Type, form Form) (Converter, error) {
	if t.Kind() == reflect.Pointer {
		if t.Elem() == t {
			return Converter{}, fmt.Errorf("%v points to itself", t)
		}
		inner, err := For(t.Elem(), form)
		return pointer(inner), err
	}
	hasText, hasBinary := has[encoding.TextMarshaler](t), has[encoding.BinaryMarshaler](t)
	switch {
	case form == JSON:
		return asJSON, nil
	case form == Text && hasText:
		return asText, nil
	case form == Binary && hasBinary:
		return asBinary, nil
	case form == Text:
		return Converter{}, fmt.Errorf("%v has no MarshalText method", t)
	case form == Binary:
		return Converter{}, fmt.Errorf("%v has no MarshalBinary method", t)
	case t == reflect.TypeFor[time.Time]():
		return asTime, nil
	case t == reflect.TypeFor[net.IP]():
		return asBytes, nil
	case hasText && hasBinary:
		return Converter{}, fmt.Errorf("%v has both a text and a binary form: pick codec.Text or codec.Binary", t)
	case hasBinary:
		return asBinary, nil
	case hasText:
		return asText, nil
	}
	if c, ok := byKind(t); ok {
		return c, nil
	}
	if form == Identity {
		return Converter{}, fmt.Errorf("%v needs an explicit codec as an item or member, because a new field would change every one", t)
	}
	if t.Kind() == reflect.Struct && !has[json.Marshaler](t) && !exportsField(t) {
		return Converter{}, fmt.Errorf("%v has no exported fields, so JSON would lose its content: give it a codec", t)
	}
	return asJSON, nil
}

func has[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func exportsField(t reflect.Type) bool {
	for _, field := range reflect.VisibleFields(t) {
		if field.IsExported() {
			return true
		}
	}
	return false
}

func pointer(inner Converter) Converter {
	return Converter{
		Encode: func(v reflect.Value) (string, error) {
			if v.IsNil() {
				return "", errors.New("a nil pointer has no value to store")
			}
			return inner.Encode(v.Elem())
		},
		Decode: func(data string, into reflect.Value) error {
			into.Set(reflect.New(into.Type().Elem()))
			return inner.Decode(data, into.Elem())
		},
	}
}

// marshaling makes the converter for a pair of marshaling methods.
func marshaling[M, U any](marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) Converter {
	return Converter{
		Encode: func(v reflect.Value) (string, error) {
			data, err := marshal(v.Addr().Interface().(M))
			return string(data), err
		},
		Decode: func(data string, into reflect.Value) error {
			u, ok := into.Addr().Interface().(U)
			if !ok {
				return fmt.Errorf("%v is not an %v", into.Type(), reflect.TypeFor[U]())
			}
			return unmarshal(u, []byte(data))
		},
	}
}

var (
	asText   = marshaling(encoding.TextMarshaler.MarshalText, encoding.TextUnmarshaler.UnmarshalText)
	asBinary = marshaling(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)
	asJSON   = marshaling(json.Marshal, func(into any, data []byte) error { return json.Unmarshal(data, into) })
	asTime   = marshaling(func(t *time.Time) ([]byte, error) {
		// RFC 3339 would drop the seconds of an offset, and so move the instant.
		if _, offset := t.Zone(); offset%60 != 0 {
			return t.UTC().MarshalText()
		}
		return t.MarshalText()
	}, (*time.Time).UnmarshalText)
)
