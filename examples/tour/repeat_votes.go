package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
)

// repeatVotes asks in one round trip how many accounts have voted for a URL. With
// codec.Join, account 23 on p1 is not account 3 on p12.
func repeatVotes(ctx context.Context, c *client.Client) (string, error) {
	votes := bloom.New[string](c, "votes", bloom.Config{Capacity: 100_000, ErrorRate: 0.0001})
	if _, err := votes.Create(ctx); err != nil {
		return "", err
	}
	ballots := func(url string, accounts ...string) (items []string) {
		for _, account := range accounts {
			items = append(items, codec.Join(url, account))
		}
		return items
	}
	if _, err := votes.AddMany(ctx, slices.Concat(ballots("p1", "23"), ballots("p12", "1", "2"))); err != nil {
		return "", err
	}

	voted, err := votes.ContainsMany(ctx, ballots("p12", "1", "2", "3", "4"))
	repeats := 0
	for _, yes := range voted {
		if yes {
			repeats++
		}
	}
	return fmt.Sprintf("%d of %d accounts have voted already", repeats, len(voted)), err
}
