package main

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/geo"
)

// nearbyCities searches around a point. Hits come nearest first.
func nearbyCities(ctx context.Context, c *client.Client) (string, error) {
	points := map[string]geo.Point{
		"chengdu":   {Lon: 104.066143, Lat: 30.573095},
		"mianyang":  {Lon: 104.741722, Lat: 31.46402},
		"yaan":      {Lon: 103.001033, Lat: 29.987722},
		"leshan":    {Lon: 103.761263, Lat: 29.582024},
		"chongqing": {Lon: 106.550464, Lat: 29.563761},
	}
	cities := geo.New[string](c, "cities")
	if err := cities.AddSeq(ctx, maps.All(points)); err != nil {
		return "", err
	}

	var (
		counts []int
		hits   []geo.Hit[string]
		err    error
	)
	for _, radius := range []geo.Distance{50 * geo.Kilometer, 200 * geo.Kilometer, 2000 * geo.Kilometer} {
		if hits, err = cities.Within(ctx, points["chengdu"], radius); err != nil {
			return "", err
		}
		counts = append(counts, len(hits))
	}
	var list []string
	for _, hit := range hits {
		list = append(list, fmt.Sprintf("%s %.4f", hit.Member, hit.Distance.Kilometers()))
	}
	return fmt.Sprintf("%s km; %v within 50, 200 and 2000 km", strings.Join(list, ", "), counts), nil
}
