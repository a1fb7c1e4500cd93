package main

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// onlineFlags keeps a bit for each user.
func onlineFlags(ctx context.Context, c *client.Client) (string, error) {
	online := bound.NewBitSet(c, "online")
	if err := online.SetMany(ctx, []int64{0, 2, 4}, true); err != nil {
		return "", err
	}
	flags, err := online.GetMany(ctx, []int64{0, 1, 2, 3, 4})
	if err != nil {
		return "", err
	}
	count, err := online.Count(ctx)
	if err != nil {
		return "", err
	}
	stored, err := online.Bytes(ctx)
	return fmt.Sprintf("%v, count %d, stored as %#x", flags, count, stored), err
}
