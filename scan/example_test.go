package scan_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client/clienttest"
	"github.com/rediskit/rediskit/scan"
)

func ExampleKeys() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	app := c.WithPrefix("app:")
	if err := c.Redis().MSet(ctx, "app:user:1", "a", "other:user:2", "b").Err(); err != nil {
		panic(err)
	}
	for name, err := range scan.Keys(ctx, app, scan.Options{Match: "user:*"}) {
		fmt.Println(name, err)
	}
	// Output:
	// user:1 <nil>
}

func ExampleOptions_resume() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	jobs := bound.NewHash[int](c, "jobs")
	if err := jobs.Set(ctx, "a", 1); err != nil {
		panic(err)
	}
	var saved scan.Cursor // a program stores it, and loads it when it starts again
	save := func(p scan.Progress) {
		saved = p.Cursor
		fmt.Println("saved after", p.Elements)
	}
	for job, err := range jobs.Scan(ctx, scan.Options{From: saved, Progress: save}) {
		fmt.Println(job.Field, err)
	}
	// Output:
	// a <nil>
	// saved after 1
}

func ExampleGroup() {
	c, server := clienttest.Start() // in a program: client.New(rdb)
	defer server.Close()
	ctx := context.Background()

	flows := bound.NewHash[int64](c, "flows")
	if err := flows.SetMany(ctx, map[string]int64{"ann:mon": 5, "ann:tue": 4, "bob:mon": 7, "cy:mon": 1}); err != nil {
		panic(err)
	}
	totals, err := scan.Group(flows.Scan(ctx, scan.Options{}), func(e scan.Entry[int64]) (string, int64) {
		user, _, _ := strings.Cut(e.Field, ":")
		return user, e.Value
	}, scan.Sum)
	fmt.Println(scan.Top(totals, 2, cmp.Compare), err)
	// Output:
	// [{ann 9} {bob 7}] <nil>
}
