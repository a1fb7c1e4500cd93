package main

import (
	"context"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/geo"
)

type shop struct {
	ID, Name string
	Point    geo.Point
}

// store stands for the database that the filter guards.
type store interface {
	get(ctx context.Context, id string) (_ shop, found bool, _ error)
	all(ctx context.Context) iter.Seq2[shop, error]
}

type memoryStore []shop

func (m memoryStore) get(_ context.Context, id string) (shop, bool, error) {
	if i := slices.IndexFunc(m, func(s shop) bool { return s.ID == id }); i >= 0 {
		return m[i], true, nil
	}
	return shop{}, false, nil
}

func (m memoryStore) all(context.Context) iter.Seq2[shop, error] {
	return func(yield func(shop, error) bool) {
		for i := range m {
			if !yield(m[i], nil) {
				return
			}
		}
	}
}
