// Package fields turns a struct into named fields, such as those of a hash, and
// back. The names come from go-redis's tags, and the bytes from package convert.
package fields

import (
	"reflect"
	"slices"
	"sync"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Layout is the tagged fields of the struct type T, or the reason why it has none
// that can be stored. It is safe for concurrent use.
type Layout[T any] struct {
	fields []field
	err    error
}

var layouts sync.Map // reflect.Type to *Layout

// For returns the layout of T, which is worked out once.
func For[T any]() *Layout[T] {
	t := reflect.TypeFor[T]()
	layout, ok := layouts.Load(t)
	if !ok {
		fields, err := taggedFields(t)
		layout, _ = layouts.LoadOrStore(t, &Layout[T]{fields, err})
	}
	return layout.(*Layout[T])
}

// Err returns an ErrInvalid if T cannot be stored. Encode and Decode return it too.
func (l *Layout[T]) Err() error { return l.err }

// Encode returns the names and values of the fields to store, in turn, and the
// names of those that v leaves out. If only holds any names, it considers just
// those fields, and stores them even if they are empty.
func (l *Layout[T]) Encode(v T, only ...string) (pairs, omitted []any, err error) {
	return l.encode(nil, v, only)
}

// encode is like Encode, and puts the pairs behind a copy of lead.
func (l *Layout[T]) encode(lead []any, v T, only []string) (pairs, omitted []any, err error) {
	if l.err != nil {
		return nil, nil, l.err
	}
	for i, name := range only {
		if !slices.ContainsFunc(l.fields, func(f field) bool { return f.name == name }) {
			return nil, nil, engine.Invalid("name %d of those given is not a redis tag of %T", i+1, v)
		}
	}
	all := len(only) == 0
	root := reflect.ValueOf(&v).Elem()
	pairs = append(make([]any, 0, len(lead)+2*len(l.fields)), lead...)
	for _, f := range l.fields {
		if !all && !slices.Contains(only, f.name) {
			continue
		}
		value, present := f.lookUp(root)
		if !present || all && f.omitEmpty && isEmpty(value) {
			omitted = append(omitted, f.word)
			continue
		}
		data, err := f.converter.Encode(value)
		if err != nil {
			return nil, nil, engine.Invalid("cannot encode %s: %w", f.path, err)
		}
		pairs = append(pairs, f.word, data)
	}
	return pairs, omitted, nil
}

// Decode returns the T that stored holds. A missing field stays zero, and one that
// T lacks is ignored. No fields at all are ErrNotFound, as Redis keeps no empty hash.
func (l *Layout[T]) Decode(stored map[string]string) (T, error) {
	if l.err == nil && len(stored) == 0 {
		var zero T
		return zero, client.ErrNotFound
	}
	return l.decode(func(name string) (string, bool) {
		data, ok := stored[name]
		return data, ok
	})
}

func (l *Layout[T]) decode(stored func(name string) (data string, ok bool)) (T, error) {
	var v, zero T
	if l.err != nil {
		return zero, l.err
	}
	root := reflect.ValueOf(&v).Elem()
	for _, f := range l.fields {
		data, ok := stored(f.name)
		if !ok {
			continue
		}
		if err := f.decode(data, f.allocate(root)); err != nil {
			return zero, &client.DecodeError{Field: f.name, Data: data, Err: err}
		}
	}
	return v, nil
}

// lookUp returns f's value in root. It is not present if it is a nil pointer, or
// lies behind one.
func (f *field) lookUp(root reflect.Value) (value reflect.Value, present bool) {
	value, err := root.FieldByIndexErr(f.index)
	if err != nil {
		return value, false
	}
	return value, value.Kind() != reflect.Pointer || !value.IsNil()
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

// allocate returns f's place in root, and makes the embedded structs on the way.
func (f *field) allocate(root reflect.Value) reflect.Value {
	v := root
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				// An embedded pointer to an unexported type can be set only by its address.
				pointer := reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
				pointer.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

// decode prefers a ScanRedis method, as go-redis does.
func (f *field) decode(data string, into reflect.Value) error {
	target := into.Addr()
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		target = into
	}
	if scanner, ok := target.Interface().(interface{ ScanRedis(string) error }); ok {
		return scanner.ScanRedis(data)
	}
	return f.converter.Decode(data, into)
}
