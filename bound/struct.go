package bound

import (
	"context"
	_ "embed"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/convert"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// Struct is a Redis hash that holds the fields of a struct T which have go-redis's
// tag, such as `redis:"name"` or `redis:"age,omitempty"`.
//
// Each field is stored by the rules of package codec, and read by its ScanRedis
// method if it has one. The tag options text, binary and json pick a form. A nil
// pointer is not stored.
type Struct[T any] struct {
	client.Handle
	layout *layout
}

// NewStruct binds a Struct to the key name.
func NewStruct[T any](c *client.Client, name string) *Struct[T] {
	return &Struct[T]{handle.New((*engine.Client)(c), name), layoutOf(reflect.TypeFor[T]())}
}

// Get reads the hash (HGETALL). A missing key is ErrNotFound. A missing field
// stays zero, and one that T lacks is ignored.
func (s *Struct[T]) Get(ctx context.Context) (T, error) { return s.GetOp().Run(ctx) }

// GetOp is the Op of Get.
func (s *Struct[T]) GetOp() client.Op[T] {
	return handle.Op(handle.Read(&s.Handle, "Struct.Get", "hgetall").AsMap().Unless(s.layout.err), func(r any) (T, error) {
		var v T
		err := s.layout.decode(reply.Map(r), reflect.ValueOf(&v).Elem())
		return handle.Whole(v, err)
	})
}

// Set stores v as go-redis's HSet does: a field that is left out keeps its stored
// value. If any tag names are given, it stores only those fields.
func (s *Struct[T]) Set(ctx context.Context, v T, only ...string) error {
	return engine.Exec(ctx, s.SetOp(v, only...))
}

// SetOp is the Op of Set.
func (s *Struct[T]) SetOp(v T, only ...string) client.Op[struct{}] {
	pairs, _, err := s.layout.encode(reflect.ValueOf(&v).Elem(), only)
	if err == nil && len(pairs) == 0 {
		return handle.Nothing[struct{}](&s.Handle, "Struct.Set")
	}
	return handle.Op(handle.Write(&s.Handle, "Struct.Set", engine.Idempotent, "hset", pairs...).Unless(err), reply.None)
}

//go:embed struct_replace.lua
var structReplaceLua string

var structReplaceScript = engine.NewScript(handle.ExpireLua, structReplaceLua)

// Replace is like Set, and in the same step deletes the fields that v leaves out,
// so that Get then gives v.
func (s *Struct[T]) Replace(ctx context.Context, v T) error { return engine.Exec(ctx, s.ReplaceOp(v)) }

// ReplaceOp is the Op of Replace.
func (s *Struct[T]) ReplaceOp(v T) client.Op[struct{}] {
	pairs, omitted, err := s.layout.encode(reflect.ValueOf(&v).Elem(), nil)
	argv := slices.Concat([]any{len(pairs)}, pairs, omitted)
	d := handle.Script(&s.Handle, "Struct.Replace", engine.Idempotent, structReplaceScript, nil, argv...)
	return handle.Op(d.Unless(err), reply.None)
}

// layout is the tagged fields of a struct type, or why it cannot be a hash.
type layout struct {
	fields []structField
	err    error
}

type structField struct {
	name      string
	index     int
	omitEmpty bool
	convert.Converter
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	l, ok := layouts.Load(t)
	if !ok {
		fields, err := taggedFields(t)
		l, _ = layouts.LoadOrStore(t, &layout{fields, err})
	}
	return l.(*layout)
}

var forms = map[string]convert.Form{"text": convert.Text, "binary": convert.Binary, "json": convert.JSON}

func taggedFields(t reflect.Type) ([]structField, error) {
	if t.Kind() != reflect.Struct {
		return nil, engine.Invalid("%v is not a struct", t)
	}
	var fields []structField
	for f := range t.Fields() {
		tag := strings.Split(f.Tag.Get("redis"), ",")
		field, form := structField{name: tag[0], index: f.Index[0]}, convert.Value
		if field.name == "" || field.name == "-" {
			continue
		}
		for _, option := range tag[1:] {
			field.omitEmpty = field.omitEmpty || option == "omitempty"
			form = max(form, forms[option])
		}
		var err error
		switch field.Converter, err = convert.For(f.Type, form); {
		case err != nil:
			return nil, engine.Invalid("field %s: %w; in a struct, use the tag option text, binary or json", f.Name, err)
		case !f.IsExported():
			return nil, engine.Invalid("field %s has a redis tag and is not exported", f.Name)
		case slices.ContainsFunc(fields, func(other structField) bool { return other.name == field.name }):
			return nil, engine.Invalid("two fields of %v have the tag %q", t, field.name)
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 {
		return nil, engine.Invalid("%v has no field with a redis tag", t)
	}
	return fields, nil
}

// encode returns the names and values of the fields to store, and the names of
// those that v leaves out.
func (l *layout) encode(v reflect.Value, only []string) (pairs, omitted []any, err error) {
	if l.err != nil {
		return nil, nil, l.err
	}
	for _, name := range only {
		if !slices.ContainsFunc(l.fields, func(f structField) bool { return f.name == name }) {
			return nil, nil, engine.Invalid("%v has no field with the tag %q", v.Type(), name)
		}
	}
	pairs = make([]any, 0, 2*len(l.fields))
	for _, f := range l.fields {
		value := v.Field(f.index)
		switch {
		case len(only) > 0 && !slices.Contains(only, f.name):
		case value.Kind() == reflect.Pointer && value.IsNil(), f.omitEmpty && len(only) == 0 && empty(value):
			omitted = append(omitted, f.name)
		default:
			data, err := f.Encode(value)
			if err != nil {
				return nil, nil, engine.Invalid("cannot encode field %q: %w", f.name, err)
			}
			pairs = append(pairs, f.name, data)
		}
	}
	return pairs, omitted, nil
}

func empty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

func (l *layout) decode(stored map[string]string, into reflect.Value) error {
	if len(stored) == 0 {
		return client.ErrNotFound
	}
	for _, f := range l.fields {
		if data, ok := stored[f.name]; ok {
			if err := f.decode(data, into.Field(f.index)); err != nil {
				return &client.DecodeError{Field: f.name, Data: data, Err: err}
			}
		}
	}
	return nil
}

func (f *structField) decode(data string, into reflect.Value) error {
	target := into.Addr()
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		target = into
	}
	if scanner, ok := target.Interface().(interface{ ScanRedis(string) error }); ok {
		return scanner.ScanRedis(data)
	}
	return f.Decode(data, into)
}
