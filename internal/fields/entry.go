package fields

import (
	"maps"
	"reflect"
	"slices"

	"github.com/rediskit/rediskit/internal/engine"
)

// Entry codes the fields of a stream's entry as a T: a struct, by its [Layout], or a
// map[string]string.
type Entry[T any] struct {
	layout *Layout[T] // nil for a map
}

// ForEntry returns the coder of entries of type T.
func ForEntry[T any]() Entry[T] {
	switch t := reflect.TypeFor[T](); {
	case t == reflect.TypeFor[map[string]string]():
		return Entry[T]{}
	case t.Kind() != reflect.Struct:
		return Entry[T]{&Layout[T]{err: engine.Invalid("%v is neither a struct nor map[string]string", t)}}
	}
	return Entry[T]{For[T]()}
}

// Err returns an ErrInvalid if T cannot be an entry. Encode and Decode return it too.
func (e Entry[T]) Err() error {
	if e.layout == nil {
		return nil
	}
	return e.layout.err
}

// Encode returns lead, and then the names and values of v's fields, in turn. A map's are sorted
// by name, because Redis stores the names only once for entries that have them in one order.
func (e Entry[T]) Encode(v T, lead ...any) (pairs []any, err error) {
	if e.layout != nil {
		pairs, _, err = e.layout.encode(lead, v, nil)
		return pairs, err
	}
	plain := any(v).(map[string]string)
	pairs = append(make([]any, 0, len(lead)+2*len(plain)), lead...)
	for _, name := range slices.Sorted(maps.Keys(plain)) {
		pairs = append(pairs, name, plain[name])
	}
	return pairs, nil
}

// Decode returns the T that stored holds. Its values are strings, as in a redis.XMessage.
func (e Entry[T]) Decode(stored map[string]any) (T, error) {
	if e.layout != nil {
		return e.layout.decode(func(name string) (string, bool) {
			data, ok := stored[name].(string)
			return data, ok
		})
	}
	plain := make(map[string]string, len(stored))
	for name, data := range stored {
		plain[name], _ = data.(string)
	}
	return any(plain).(T), nil
}
