package convert

import (
	"reflect"
	"strconv"
)

// byKind returns the converter that writes what go-redis writes for t's kind.
func byKind(t reflect.Type) (Converter, bool) {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return asString, true
	case t.Kind() == reflect.Bool:
		return asBool, true
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return asBytes, true
	case zero.CanInt():
		return asInt, true
	case zero.CanUint():
		return asUint, true
	case zero.CanFloat():
		return asFloat, true
	}
	return Converter{}, false
}

func plain[V any](format func(reflect.Value) string, parse func(string, reflect.Type) (V, error), set func(reflect.Value, V)) Converter {
	return Converter{
		Encode: func(v reflect.Value) (string, error) { return format(v), nil },
		Decode: func(data string, into reflect.Value) error {
			v, err := parse(data, into.Type())
			if err == nil {
				set(into, v)
			}
			return err
		},
	}
}

var (
	asString = plain(reflect.Value.String,
		func(s string, _ reflect.Type) (string, error) { return s, nil },
		reflect.Value.SetString)
	asBytes = plain(func(v reflect.Value) string { return string(v.Bytes()) },
		func(s string, _ reflect.Type) ([]byte, error) { return []byte(s), nil },
		reflect.Value.SetBytes)
	asBool = plain(formatBool,
		func(s string, _ reflect.Type) (bool, error) { return parseBool(s) },
		reflect.Value.SetBool)
	asInt = plain(func(v reflect.Value) string { return strconv.FormatInt(v.Int(), 10) },
		func(s string, t reflect.Type) (int64, error) { return ParseInt(s, t.Bits()) },
		reflect.Value.SetInt)
	asUint = plain(func(v reflect.Value) string { return strconv.FormatUint(v.Uint(), 10) },
		func(s string, t reflect.Type) (uint64, error) { return parseUint(s, t.Bits()) },
		reflect.Value.SetUint)
	asFloat = plain(func(v reflect.Value) string { return strconv.FormatFloat(v.Float(), 'f', -1, 64) },
		func(s string, t reflect.Type) (float64, error) { return parseFloat(s, t.Bits()) },
		reflect.Value.SetFloat)
)

func formatBool(v reflect.Value) string {
	if v.Bool() {
		return "1"
	}
	return "0"
}
