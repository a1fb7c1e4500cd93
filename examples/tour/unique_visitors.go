package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// uniqueVisitors counts 10,000 visitors in 12 KB, and in one round trip.
func uniqueVisitors(ctx context.Context, c *client.Client) (string, error) {
	visitors := make([]string, 10_000)
	for i := range visitors {
		visitors[i] = fmt.Sprint("element", i)
	}
	uv := bound.NewHLL[string](c, "uv").WithTTL(24 * time.Hour)
	if err := uv.Add(ctx, visitors...); err != nil {
		return "", err
	}
	n, err := uv.Count(ctx)
	return fmt.Sprint("about ", n), err
}
