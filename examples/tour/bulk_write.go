package main

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// bulkWrite stores 10,000 keys. The batch merges them into a few MSETs.
func bulkWrite(ctx context.Context, c *client.Client) (string, error) {
	b := pipeline.NewBatch(c)
	reads := make([]*pipeline.Future[string], 10_000)
	value := func(i int) *bound.Value[string] { return bound.NewValue[string](c, fmt.Sprint("abc", i)) }
	for i := range reads {
		pipeline.Queue(b, value(i).SetOp(fmt.Sprint("i=", i)))
	}
	if err := b.Exec(ctx); err != nil {
		return "", err
	}

	for i := range reads {
		reads[i] = pipeline.Queue(b, value(i).GetOp())
	}
	if err := b.Exec(ctx); err != nil {
		return "", err
	}
	stored := 0
	for i, read := range reads {
		if text, err := read.Result(); err == nil && text == fmt.Sprint("i=", i) {
			stored++
		}
	}
	return fmt.Sprint(stored, " keys stored"), nil
}
