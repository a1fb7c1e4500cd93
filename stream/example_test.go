package stream_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/stream"
)

type Order struct {
	Item  string `redis:"item"`
	Count int    `redis:"count"`
}

func ExampleStream_Range() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	orders := stream.New[Order](c, "orders")
	if _, err := orders.AddMany(ctx, []Order{{"tea", 2}, {"rice", 1}}); err != nil {
		panic(err)
	}
	for m, err := range orders.Range(ctx, stream.Start, stream.End) {
		fmt.Println(m.Value, err)
	}
	// Output:
	// {tea 2} <nil>
	// {rice 1} <nil>
}

func ExampleStream_Follow() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	orders := stream.New[Order](c, "orders")
	seen, err := orders.Add(ctx, Order{"tea", 2})
	if err != nil {
		panic(err)
	}
	go func() { _, _ = orders.Add(ctx, Order{"rice", 1}) }()
	for m, err := range orders.Follow(ctx, seen) {
		fmt.Println(m.Value, err)
		break
	}
	// Output: {rice 1} <nil>
}

func ExampleStream_Consume() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	orders := stream.New[Order](c, "orders")
	if _, err := orders.Add(ctx, Order{"tea", 2}); err != nil {
		panic(err)
	}
	running, shutDown := context.WithCancel(ctx) // in a program: signal.NotifyContext
	defer shutDown()
	err := orders.Consume(running, "billing", stream.GroupOptions{}, func(_ context.Context, m stream.Message[Order]) error {
		fmt.Println("billing", m.Value.Item)
		shutDown()
		return nil
	})
	if err != nil {
		panic(err)
	}
	backlog, err := orders.Backlog(ctx, "billing")
	fmt.Println(backlog.Lag, backlog.Pending, err)
	// Output:
	// billing tea
	// 0 0 <nil>
}

func ExampleStream_SetAside() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	orders := stream.New[Order](c, "orders")
	if _, err := orders.Add(ctx, Order{"tea", -1}); err != nil {
		panic(err)
	}
	go func() {
		_ = orders.Consume(ctx, "billing", stream.GroupOptions{MaxTries: 1}, func(context.Context, stream.Message[Order]) error {
			return errors.New("the count is negative")
		})
	}()
	for m, err := range orders.SetAside("billing").Fields().Follow(ctx, stream.Start) {
		fmt.Println(m.Value["item"], m.Value[stream.ErrorField], err)
		break
	}
	// Output: tea rediskit: Stream.Handle: the count is negative <nil>
}

func ExampleChannel() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	news := stream.NewChannel[string](c, "news")
	headlines, err := news.Listen(ctx) // the subscription stands when it returns
	if err != nil {
		panic(err)
	}
	fmt.Println(news.Publish(ctx, "tea is back"))
	for headline, err := range headlines {
		fmt.Println(headline, err)
		break
	}
	// Output:
	// 1 <nil>
	// tea is back <nil>
}
