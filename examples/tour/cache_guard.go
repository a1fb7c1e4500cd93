package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
)

// cacheGuard puts a cache before a database. A crowd that wants one row makes one query, and
// a filter answers for the rows that do not exist.
func cacheGuard(ctx context.Context, c *client.Client) (string, error) {
	database := map[string]int{"apple": 3}
	query := func(_ context.Context, names []string) (map[string]int, error) {
		rows := map[string]int{}
		for _, name := range names {
			if price, exists := database[name]; exists {
				rows[name] = price
			}
		}
		return rows, nil
	}
	fruit := bloom.New[string](c, "fruit", bloom.Config{Capacity: 10_000, ErrorRate: 0.01})
	err := fruit.Build(ctx, func(yield func(string, error) bool) {
		yield("apple", nil) // run the query here, and yield each row or its error
	})
	if err != nil {
		return "", err
	}
	prices := cache.New(bound.NewValues[string, int](c, "price:"), query, cache.Options{TTL: time.Hour}).WithFilter(fruit)

	var crowd errgroup.Group
	for range 199 {
		crowd.Go(func() error {
			_, err := prices.Get(ctx, "apple")
			return err
		})
	}
	if err := crowd.Wait(); err != nil {
		return "", err
	}
	_, err = prices.Get(ctx, "orange")
	if err != nil && !errors.Is(err, client.ErrNotFound) {
		return "", err
	}
	stats := prices.Stats()
	summary := fmt.Sprintf("%d requests, %d query; orange found: %t", stats.Hits+stats.Misses, stats.Loads, err == nil)

	// After writing rows, add the new ones to the filter, and then invalidate them all.
	database["apple"] = 4
	database["banana"] = 2
	if _, err := fruit.Add(ctx, "banana"); err != nil {
		return "", err
	}
	if err := prices.Invalidate(ctx, "apple", "banana"); err != nil {
		return "", err
	}
	found, err := prices.GetMany(ctx, []string{"apple", "banana", "orange"})
	return fmt.Sprint(summary, "; after a change, ", found), err
}
