package bloom_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client/clienttest"
)

func ExampleFilter() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	seen := bloom.New[string](c, "seen", bloom.Config{Capacity: 10_000, ErrorRate: 0.01})
	if _, err := seen.Create(ctx); err != nil {
		panic(err)
	}
	fmt.Println(seen.AddMany(ctx, []string{"a", "b", "a"}))
	fmt.Println(seen.Contains(ctx, "c"))
	// Output:
	// [true true false] <nil>
	// false <nil>
}

func ExampleFilter_Build() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	ids := bloom.New[int](c, "ids", bloom.Config{Capacity: 10_000, ErrorRate: 0.01})
	_, err := ids.Contains(ctx, 7)
	fmt.Println(errors.Is(err, bloom.ErrNoFilter))

	rows := func(yield func(int, error) bool) { // start the query in here
		for id := range 1000 {
			if !yield(id, nil) {
				return
			}
		}
	}
	if err := ids.WithProgress(func(n int64) { fmt.Println(n, "loaded") }).Build(ctx, rows); err != nil {
		panic(err)
	}
	fmt.Println(ids.Contains(ctx, 7))
	// Output:
	// true
	// 1000 loaded
	// true <nil>
}

func ExampleRolling() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	week := bloom.NewRolling[string](c, "shown:ann", bloom.Config{Capacity: 500, ErrorRate: 0.0001}, bloom.Window{Period: 24 * time.Hour, Keep: 7})
	fmt.Println(week.Add(ctx, "video:1"))
	fmt.Println(week.ContainsMany(ctx, []string{"video:1", "video:2"}))
	// Output:
	// true <nil>
	// [true false] <nil>
}
