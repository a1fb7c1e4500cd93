package handle

import (
	"math"
	"reflect"

	"github.com/rediskit/rediskit/codec"
)

// Arithmetic says which of the server's own changes to stored bytes leave a value that a
// codec can read back.
type Arithmetic struct {
	Integers  bool // INCRBY
	Fractions bool // INCRBYFLOAT
	Text      bool // APPEND
	// Lowest and Highest bound the sum, where the type is narrower than the server's numbers.
	// Otherwise they are infinite.
	Lowest, Highest float64
}

// arithmeticOf asks the codec, since a user's own may store a number in any way.
func arithmeticOf[T any](cd codec.Codec[T]) Arithmetic {
	if cd == nil {
		return Arithmetic{}
	}
	reads := func(data string) bool {
		_, err := cd.Decode(data)
		return err == nil
	}
	t := reflect.TypeFor[T]()
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	a := Arithmetic{Integers: reads("2"), Fractions: reads("2.5"), Text: reads("2x"), Lowest: math.Inf(-1), Highest: math.Inf(1)}
	switch zero := reflect.Zero(t); {
	case zero.CanInt() && t.Bits() < 64:
		a.Lowest, a.Highest = -math.Exp2(float64(t.Bits()-1)), math.Exp2(float64(t.Bits()-1))-1
	case zero.CanUint() && t.Bits() < 64:
		a.Lowest, a.Highest = 0, math.Exp2(float64(t.Bits()))-1
	case zero.CanUint():
		a.Lowest = 0
	case t.Kind() == reflect.Float32:
		a.Lowest, a.Highest = -math.MaxFloat32, math.MaxFloat32
	}
	return a
}
