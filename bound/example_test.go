package bound_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/client/clienttest"
)

func ExampleValue() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	type session struct{ User string }
	s := bound.NewValue[session](c, "session:7f3a").WithTTL(30 * time.Minute)
	_, err := s.Get(ctx)
	fmt.Println(errors.Is(err, client.ErrNotFound))
	if err := s.Set(ctx, session{"ann"}); err != nil {
		panic(err)
	}
	fmt.Println(s.GetAndTouch(ctx))
	// Output:
	// true
	// {ann} <nil>
}

func ExampleValue_WithTTLIfNone() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// A fixed-window rate limit: the window starts at the first request.
	requests := bound.NewValue[int64](c, "limit:ann").WithTTLIfNone(time.Minute)
	fmt.Println(requests.IncrBy(ctx, 1))
	fmt.Println(requests.IncrBy(ctx, 1))
	left, err := requests.TTL(ctx)
	fmt.Println(left.Round(time.Minute), err)
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 1m0s <nil>
}

func ExampleHash() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	stock := bound.NewHash[int](c, "stock")
	if err := stock.SetMany(ctx, map[string]int{"apple": 3, "pear": 0}); err != nil {
		panic(err)
	}
	fmt.Println(stock.IncrBy(ctx, "apple", -1))
	fmt.Println(stock.GetMany(ctx, []string{"apple", "plum"}))
	// Output:
	// 2 <nil>
	// map[apple:2] <nil>
}

func ExampleStruct() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	type user struct {
		Name string `redis:"name"`
		Age  int    `redis:"age,omitempty"`
	}
	u := bound.NewStruct[user](c, "user:1")
	if err := u.Set(ctx, user{"ann", 41}); err != nil {
		panic(err)
	}
	if err := u.Set(ctx, user{Age: 42}, "age"); err != nil {
		panic(err)
	}
	fmt.Println(u.Get(ctx))
	// Output:
	// {ann 42} <nil>
}

func ExampleSet() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	ann, bob := bound.NewSet[int](c, "{follows}:ann"), bound.NewSet[int](c, "{follows}:bob")
	fmt.Println(ann.Add(ctx, 1, 2))
	fmt.Println(bob.Add(ctx, 2, 3))
	fmt.Println(ann.Intersect(ctx, bob))
	// Output:
	// 2 <nil>
	// 2 <nil>
	// [2] <nil>
}

func ExampleSortedSet() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	board := bound.NewSortedSet[string](c, "board")
	if _, err := board.AddSeq(ctx, maps.All(map[string]float64{"ann": 30, "bob": 10, "cy": 20})); err != nil {
		panic(err)
	}
	fmt.Println(board.RevRange(ctx, 0, 1))
	fmt.Println(board.RevRank(ctx, "bob"))
	// Output:
	// [{ann 30} {cy 20}] <nil>
	// 2 <nil>
}

func ExampleList() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	jobs := bound.NewList[string](c, "jobs")
	fmt.Println(jobs.Push(ctx, bound.Back, "resize", "upload"))
	fmt.Println(jobs.WaitPop(ctx, bound.Front))
	// Output:
	// 2 <nil>
	// resize <nil>
}

func ExampleHLL() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	monday, tuesday := bound.NewHLL[string](c, "uv:mon"), bound.NewHLL[string](c, "uv:tue")
	if err := errors.Join(monday.Add(ctx, "ann", "bob"), tuesday.Add(ctx, "bob", "cy")); err != nil {
		panic(err)
	}
	fmt.Println(monday.CountUnion(ctx, tuesday))
	// Output:
	// 3 <nil>
}

func ExampleBitSet() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	yesterday, today := bound.NewBitSet(c, "{active}:1"), bound.NewBitSet(c, "{active}:2")
	if err := errors.Join(yesterday.SetMany(ctx, []int64{10, 20, 30}, true), today.SetRange(ctx, 15, 40, true)); err != nil {
		panic(err)
	}
	fmt.Println(yesterday.CountRange(ctx, 18, 29))
	fmt.Println(yesterday.CountWith(ctx, bound.And, today))
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func ExampleBitField() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	// An array of 4-bit levels. Set and IncrBy need BITFIELD, which miniredis lacks.
	levels := bound.NewBitField[uint8](c, "levels", bound.BitFieldOptions{Bits: 4, Overflow: bound.Saturate})
	if err := bound.NewBitSet(c, "levels").SetBytes(ctx, []byte{0x3c}); err != nil {
		panic(err)
	}
	fmt.Println(levels.Get(ctx, 1*4))
	// Output:
	// 12 <nil>
}

func ExampleCalendar() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	origin := time.Date(2020, 12, 1, 0, 0, 0, 0, time.UTC)
	days := bound.NewCalendar(c, "sign:1001", origin)
	for _, n := range []int{3, 30, 31, 32} {
		if _, err := days.Mark(ctx, origin.AddDate(0, 0, n)); err != nil {
			panic(err)
		}
	}
	today := time.Date(2021, 1, 3, 9, 0, 0, 0, time.UTC)
	fmt.Println(days.Count(ctx, origin, today))
	fmt.Println(days.Streak(ctx, today))
	// Output:
	// 4 <nil>
	// 3 <nil>
}
