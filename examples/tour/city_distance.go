package main

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
)

// cityDistance measures between two members. Named fields keep longitude and latitude
// apart, and a Distance carries its unit.
func cityDistance(ctx context.Context, c *client.Client) (string, error) {
	beijing := geo.Point{Lon: 116.405285, Lat: 39.904989}
	cities := geo.New[string](c, "capitals")
	if err := cities.AddMany(ctx, []geo.Place[string]{
		{Member: "beijing", Point: beijing},
		{Member: "shanghai", Point: geo.Point{Lon: 121.473701, Lat: 31.230416}},
	}); err != nil {
		return "", err
	}
	d, err := cities.Distance(ctx, "beijing", "shanghai")
	if err != nil {
		return "", err
	}
	hits, err := cities.Within(ctx, beijing, 500*geo.Kilometer)
	var near []string
	for _, hit := range hits {
		near = append(near, hit.Member)
	}
	return fmt.Sprintf("%.4f km; within 500 km of beijing: %v", d.Kilometers(), near), err
}
