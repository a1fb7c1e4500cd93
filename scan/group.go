package scan

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
)

// Collect returns all elements of seq, or its error.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for v, err := range seq {
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// Group splits each element of seq into a key and a value, and combines the
// values of each key, with [Sum] or [SumDecimal] for instance.
func Group[T any, K comparable, V any](seq iter.Seq2[T, error], split func(T) (K, V), combine func(a, b V) (V, error)) (map[K]V, error) {
	groups := make(map[K]V)
	for element, err := range seq {
		if err != nil {
			return nil, err
		}
		key, v := split(element)
		if sofar, ok := groups[key]; ok {
			if v, err = combine(sofar, v); err != nil {
				return nil, &client.Error{Op: "scan.Group", Key: fmt.Sprint(key), Err: err}
			}
		}
		groups[key] = v
	}
	return groups, nil
}

// Sum adds two integers, or gives client.ErrOverflow.
func Sum[N ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](a, b N) (N, error) {
	if sum := a + b; (sum < a) == (b < 0) {
		return sum, nil
	}
	return 0, client.ErrOverflow
}

// SumDecimal adds two values of a decimal library's type by their Add method.
func SumDecimal[D interface{ Add(D) D }](a, b D) (D, error) { return a.Add(b), nil }

// Ranked is a group and its value.
type Ranked[K, V any] struct {
	Key   K
	Value V
}

// Top returns the n groups with the largest values, largest first, and equal
// ones in the order of their keys. For compare, use cmp.Compare or a decimal
// type's Cmp.
func Top[K cmp.Ordered, V any](groups map[K]V, n int, compare func(a, b V) int) []Ranked[K, V] {
	n = min(max(n, 0), len(groups))
	order := func(a, b Ranked[K, V]) int {
		if c := compare(b.Value, a.Value); c != 0 {
			return c
		}
		return cmp.Compare(a.Key, b.Key)
	}
	// Candidates pile up to 2n, and are then cut back to the best n.
	top := make([]Ranked[K, V], 0, min(2*n+1, len(groups)))
	cut := func() {
		slices.SortFunc(top, order)
		top = top[:n]
	}
	culled := false
	for key, v := range groups {
		r := Ranked[K, V]{key, v}
		if n == 0 || culled && order(r, top[n-1]) > 0 {
			continue
		}
		top = append(top, r)
		if len(top) > 2*n {
			cut()
			culled = true
		}
	}
	cut()
	return slices.Clip(top)
}
