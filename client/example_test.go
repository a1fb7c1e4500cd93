package client_test

import (
	"context"
	"fmt"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
)

func ExampleClient_WithPrefix() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	name := bound.NewValue[string](c.WithPrefix("app:"), "name")
	if err := name.Set(ctx, "ann"); err != nil {
		panic(err)
	}
	fmt.Println(c.Redis().Get(ctx, name.Key()))
	// Output:
	// get app:name: ann
}

func ExampleRaw() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	cmd, err := client.Raw(c, redis.NewIntCmd(ctx, "xlen", c.Key("events"))).Run(ctx)
	fmt.Println(cmd.Val(), err)
	// Output:
	// 0 <nil>
}

func ExampleScript() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	take := client.NewScript(`
		if (redis.call('GET', KEYS[1]) or 0) + 0 < ARGV[1] + 0 then return 0 end
		redis.call('DECRBY', KEYS[1], ARGV[1])
		return 1`, (*redis.Cmd).Bool)
	if err := bound.NewValue[int](c, "stock").Set(ctx, 3); err != nil {
		panic(err)
	}
	fmt.Println(take.Run(ctx, c, []string{"stock"}, "2"))
	fmt.Println(take.Run(ctx, c, []string{"stock"}, "2"))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleClient_WithObserver() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	c = c.WithObserver(func(_ context.Context, e client.Event) { fmt.Println(e.Kind, e.Key) })
	f := bloom.New[int](c, "seen", bloom.Config{Capacity: 1, ErrorRate: 0.01})
	if _, err := f.Create(ctx); err != nil {
		panic(err)
	}
	if _, err := f.AddMany(ctx, []int{1, 2}); err != nil {
		panic(err)
	}
	// Output:
	// filter_grew seen
}

func ExampleOpen() {
	server, err := miniredis.Run() // in a program, the URL is that of your server
	if err != nil {
		panic(err)
	}
	defer server.Close()
	ctx := context.Background()

	c, err := client.Open(ctx, "redis://"+server.Addr()+"/0?pool_size=20")
	if err != nil {
		panic(err)
	}
	defer c.Close()
	fmt.Println(bound.NewValue[int](c, "visits").IncrBy(ctx, 1))
	// Output:
	// 1 <nil>
}
