package fields

import (
	"reflect"
	"slices"
	"strings"

	"github.com/rediskit/rediskit/internal/convert"
	"github.com/rediskit/rediskit/internal/engine"
)

// field is a tagged field of a struct, or of a struct that it embeds.
type field struct {
	name      string // the name in its tag
	word      any    // the name as an argument, which saves an allocation in each command
	path      string // the name in Go, such as Base.ID, for errors
	index     []int  // as for reflect.Value.FieldByIndex; its length is the depth
	omitEmpty bool
	converter convert.Converter
	err       error // why it cannot be stored, which matters only if it is not hidden
}

var forms = map[string]convert.Form{"text": convert.Text, "binary": convert.Binary, "json": convert.JSON}

// taggedFields returns the fields of t to store, in the order of their declaration.
// Of those with one name, the least deeply embedded hides the others, as in Go. A
// tie is an error, because either choice would lose a value.
func taggedFields(t reflect.Type) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, engine.Invalid("%v is not a struct", t)
	}
	candidates := collect(t, nil, "", nil)
	var fields []field
	for _, f := range candidates {
		hides := func(other field) bool { return other.name == f.name && len(other.index) < len(f.index) }
		if slices.ContainsFunc(candidates, hides) {
			continue
		}
		if f.err != nil {
			return nil, f.err
		}
		twin := slices.IndexFunc(fields, func(other field) bool { return other.name == f.name })
		if twin >= 0 {
			return nil, engine.Invalid(`%s and %s of %v have the same redis tag: rename one, or leave it out with redis:"-"`,
				fields[twin].path, f.path, t)
		}
		fields = append(fields, f)
	}
	if len(fields) == 0 {
		return nil, engine.Invalid("%v has no field with a redis tag", t)
	}
	return fields, nil
}

// collect returns the tagged fields of t and of the structs that it embeds. The
// index and the prefix lead to t, through the outer types.
func collect(t reflect.Type, index []int, prefix string, outer []reflect.Type) []field {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	// In a struct that embeds itself, the outer fields would hide all the inner ones.
	if t.Kind() != reflect.Struct || slices.Contains(outer, t) {
		return nil
	}
	outer = append(slices.Clip(outer), t)
	var fields []field
	for declared := range t.Fields() {
		name, options, _ := strings.Cut(declared.Tag.Get("redis"), ",")
		f := field{name: name, word: name, path: prefix + declared.Name, index: slices.Concat(index, declared.Index)}
		switch {
		case name == "" && declared.Anonymous:
			fields = append(fields, collect(declared.Type, f.index, f.path+".", outer)...)
		case name != "" && name != "-":
			f.err = f.configure(declared, options)
			fields = append(fields, f)
		}
	}
	return fields
}

// configure applies the options of f's tag, and picks its converter.
func (f *field) configure(declared reflect.StructField, options string) error {
	if !declared.IsExported() {
		return engine.Invalid("field %s has a redis tag and is not exported", f.path)
	}
	form := convert.Value
	for option := range strings.SplitSeq(options, ",") {
		f.omitEmpty = f.omitEmpty || option == "omitempty"
		form = max(form, forms[option])
	}
	converter, err := convert.For(declared.Type, form)
	if err != nil {
		return engine.Invalid("field %s: %w; in a struct, use the tag option text, binary or json", f.path, err)
	}
	f.converter = converter
	return nil
}
