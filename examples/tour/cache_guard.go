package main

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
)

// cacheGuard loads a filter with the rows of a database, so that a request for a row
// that does not exist need not reach it.
func cacheGuard(ctx context.Context, c *client.Client) (string, error) {
	fruit := bloom.New[string](c, "fruit", bloom.Config{Capacity: 10_000, ErrorRate: 0.01})
	rows := func(yield func(string, error) bool) {
		yield("apple", nil) // run the query here, and yield each row or its error
	}
	if err := fruit.Build(ctx, rows); err != nil {
		return "", err
	}
	// After writing a new row, add it.
	if _, err := fruit.Add(ctx, "banana"); err != nil {
		return "", err
	}
	found, err := fruit.ContainsMany(ctx, []string{"apple", "banana", "orange"})
	return fmt.Sprint("apple, banana, orange: ", found), err
}
