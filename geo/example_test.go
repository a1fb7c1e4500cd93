package geo_test

import (
	"context"
	"fmt"
	"maps"

	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/geo"
)

func ExampleOps() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	cities, chengdu := geo.New[string](c, "cities"), geo.Point{Lon: 104.066143, Lat: 30.573095}
	if err := cities.Add(ctx, "leshan", geo.Point{Lon: 103.761263, Lat: 29.582024}); err != nil {
		panic(err)
	}
	hits, err := cities.Within(ctx, chengdu, 200*geo.Kilometer)
	for _, hit := range hits {
		fmt.Printf("%s, %.0f km\n", hit.Member, hit.Distance.Kilometers())
	}
	fmt.Println(err)
	// Output:
	// leshan, 114 km
	// <nil>
}

func ExampleOps_Inside() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	ships := geo.New[string](c, "ships")
	if err := ships.AddSeq(ctx, maps.All(map[string]geo.Point{"east": {Lon: -179.5}, "far": {Lon: 170}})); err != nil {
		panic(err)
	}
	fence := []geo.Point{{Lon: 179, Lat: -1}, {Lon: -179, Lat: -1}, {Lon: -179, Lat: 1}, {Lon: 179, Lat: 1}}
	inside, err := ships.Inside(ctx, fence)
	fmt.Println(len(inside), inside[0].Member, err)
	// Output:
	// 1 east <nil>
}

func ExampleOps_InBounds() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	islands := geo.New[string](c, "islands")
	if err := islands.AddSeq(ctx, maps.All(map[string]geo.Point{"samoa": {Lon: -172, Lat: -14}, "malta": {Lon: 14, Lat: 36}})); err != nil {
		panic(err)
	}
	seen, err := islands.InBounds(ctx, geo.Bounds{West: 170, South: -20, East: -170, North: 20})
	fmt.Println(len(seen), seen[0].Member, err)
	// Output:
	// 1 samoa <nil>
}
