package main

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// articleLikes records that every third of 500,000 users likes an article. The bits lie
// close together, so they travel as one stretch of bytes.
func articleLikes(ctx context.Context, c *client.Client) (string, error) {
	var users []int64
	for user := int64(3); user <= 500_000; user += 3 {
		users = append(users, user)
	}
	likes := bound.NewBitSet(c, "likes:42")
	if err := likes.SetMany(ctx, users, true); err != nil {
		return "", err
	}
	n, err := likes.Count(ctx)
	return fmt.Sprint(n), err
}
