package pipeline_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/pipeline"
)

func ExampleBatch() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	flows, b := bound.NewHash[int64](c, "flows"), pipeline.NewBatch(c)
	pipeline.Queue(b, flows.SetOp("a", 5))
	sum := pipeline.Queue(b, flows.IncrByOp("a", 1))
	missing := pipeline.Queue(b, flows.GetOp("b"))
	fmt.Println(b.Exec(ctx))
	fmt.Println(sum.Result())
	fmt.Println(missing.Result())
	// Output:
	// <nil>
	// 6 <nil>
	// 0 redis: nil
}

func ExampleNewAtomicBatch() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// The hash tag keeps both keys in one Cluster slot.
	b := pipeline.NewAtomicBatch(c)
	pipeline.Queue(b, bound.NewList[string](c, "{ann}:inbox").PushOp(bound.Back, "hello"))
	unread := pipeline.Queue(b, bound.NewValue[int](c, "{ann}:unread").IncrByOp(1))
	fmt.Println(b.Exec(ctx))
	fmt.Println(unread.Result())
	// Output:
	// <nil>
	// 1 <nil>
}

func ExampleBatcher() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	uv := bound.NewHLL[int](c, "uv")
	b := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxDelay: time.Minute})
	for id := range 100 {
		if _, err := pipeline.Submit(ctx, b, uv.AddOp(id)); err != nil {
			panic(err)
		}
	}
	fmt.Println(b.Close(ctx))
	fmt.Printf("%+v\n", b.Stats())
	// Output:
	// <nil>
	// {Operations:100 Commands:1 RoundTrips:1 Failures:0}
}

func ExampleAuto() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	hits := bound.NewValue[int](pipeline.Auto(c), "hits")
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			if _, err := hits.IncrBy(ctx, 1); err != nil {
				panic(err)
			}
		})
	}
	wg.Wait()
	fmt.Println(hits.Get(ctx))
	// Output:
	// 100 <nil>
}
