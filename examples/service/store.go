package main

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/rediskit/rediskit/geo"
)

type shop struct {
	ID, Name string
	Point    geo.Point
}

// store stands for the database that the cache guards.
type store interface {
	getMany(ctx context.Context, ids []string) (map[string]shop, error)
	rename(ctx context.Context, id, name string) (found bool, _ error)
	all(ctx context.Context) iter.Seq2[shop, error]
}

type memoryStore struct {
	mu    sync.Mutex
	shops []shop
}

func (m *memoryStore) snapshot() []shop {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.shops)
}

func (m *memoryStore) getMany(_ context.Context, ids []string) (map[string]shop, error) {
	found := map[string]shop{}
	for _, s := range m.snapshot() {
		if slices.Contains(ids, s.ID) {
			found[s.ID] = s
		}
	}
	return found, nil
}

func (m *memoryStore) rename(_ context.Context, id, name string) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.shops, func(s shop) bool { return s.ID == id })
	if i >= 0 {
		m.shops[i].Name = name
	}
	return i >= 0, nil
}

func (m *memoryStore) all(context.Context) iter.Seq2[shop, error] {
	return func(yield func(shop, error) bool) {
		for _, s := range m.snapshot() {
			if !yield(s, nil) {
				return
			}
		}
	}
}
