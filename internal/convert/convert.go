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
	"slices"
	"strings"
	"time"
)

// Form is a way to store a value.
type Form uint8

const (
	// Value picks the form from the type, with JSON as the last resort.
	Value Form = iota
	// Identity is like Value, but refuses JSON and the types whose equal values
	// have different bytes.
	Identity
	// Text uses MarshalText and UnmarshalText.
	Text
	// Binary uses MarshalBinary and UnmarshalBinary.
	Binary
	// JSON uses encoding/json, with null for a nil pointer.
	JSON
	// UTC is for a time.Time, and drops its zone.
	UTC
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
		if form == JSON {
			return nullable(pointer(inner)), err
		}
		return pointer(inner), err
	}
	hasText := has[encoding.TextMarshaler](t)
	hasBinary := has[encoding.BinaryMarshaler](t)
	isTime := t == reflect.TypeFor[time.Time]()
	isIP := t == reflect.TypeFor[net.IP]()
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
	case isTime && form == Identity:
		return Converter{}, errors.New("time.Time needs an explicit codec as an item or member, because one instant " +
			"has other bytes in each zone: pick codec.UTC, or codec.AsValue to keep the bytes that go-redis writes")
	case isTime && form == UTC:
		return asUTC, nil
	case isTime:
		return asTime, nil
	case isIP && form == Identity:
		return Converter{}, errors.New("net.IP needs an explicit codec as an item or member, because one address " +
			"can have 4 bytes or 16: pick codec.Text, or codec.AsValue to keep the bytes that go-redis writes")
	case isIP:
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
	if t.Kind() == reflect.Interface {
		return Converter{}, fmt.Errorf("%v does not say what to read back, and JSON would store a string in quotes: use a concrete type, or codec.JSON", t)
	}
	if hidden := withoutFields(t); hidden != nil {
		return Converter{}, fmt.Errorf("%v has no exported fields, so JSON would lose its content: give it a codec", hidden)
	}
	return asJSON, nil
}

func has[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// withoutFields returns the struct type, t or its element, of which JSON would keep nothing.
func withoutFields(t reflect.Type) reflect.Type {
	for range 10 { // a type can be its own element
		switch kind := t.Kind(); {
		case has[json.Marshaler](t), has[encoding.TextMarshaler](t):
			return nil
		case kind == reflect.Slice, kind == reflect.Array, kind == reflect.Pointer, kind == reflect.Map && t.Elem().Size() > 0:
			t = t.Elem()
		case kind == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(t), stored):
			return t
		default:
			return nil
		}
	}
	return nil
}

// stored reports whether JSON writes f itself. Of an embedded struct, it writes the fields.
func stored(f reflect.StructField) bool {
	promoted := f.Anonymous && f.Tag.Get("json") == "" &&
		(f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Pointer && f.Type.Elem().Kind() == reflect.Struct)
	return f.IsExported() && !promoted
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

// nullable lets the converter of a pointer store nil as JSON's null.
func nullable(inner Converter) Converter {
	return Converter{
		Encode: func(v reflect.Value) (string, error) {
			if v.IsNil() {
				return "null", nil
			}
			return inner.Encode(v)
		},
		Decode: func(data string, into reflect.Value) error {
			if strings.Trim(data, " \t\r\n") == "null" {
				into.SetZero()
				return nil
			}
			return inner.Decode(data, into)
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
)
