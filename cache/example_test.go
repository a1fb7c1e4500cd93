package cache_test

import (
	"context"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client/clienttest"
)

func Example() {
	ctx := context.Background()
	c, server := clienttest.Start()
	defer server.Close()

	database := map[int64]string{42: "Teahouse"}
	load := func(_ context.Context, ids []int64) (map[int64]string, error) {
		fmt.Println("loading", ids)
		return database, nil // a query would return only the rows of ids
	}
	shops := cache.New(bound.NewValues[int64, string](c, "shop:"), load, cache.Options{TTL: time.Hour})

	fmt.Println(shops.GetMany(ctx, []int64{41, 42}))
	fmt.Println(shops.Get(ctx, 41))
	database[42] = "Bookshop"
	fmt.Println(shops.Invalidate(ctx, 42))
	fmt.Println(shops.Get(ctx, 42))
	// Output:
	// loading [41 42]
	// map[42:Teahouse] <nil>
	//  redis: nil
	// <nil>
	// loading [42]
	// Bookshop <nil>
}
