package integration

import (
	"context"
	"errors"
	"fmt"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/pipeline"
)

// batched returns a copy of c that sends each operation in a pipeline.Batch, between two others.
func batched(c *client.Client) *client.Client {
	inner := (*engine.Client)(c)
	return (*client.Client)(inner.WithDispatcher(batching{client.New(c.Redis())}))
}

// batching is the dispatcher of a batched client. Its own client has no prefix, since the key
// of a request is complete.
type batching struct{ c *client.Client }

func (d batching) Do(ctx context.Context, r *engine.Request) (any, error) {
	op := engine.NewOp((*engine.Client)(d.c), r, func(reply any) (any, error) { return reply, nil })
	b := pipeline.NewBatch(d.c)
	before := pipeline.Queue(b, bound.NewValue[string](d.c, r.Key).ExistsOp())
	middle := pipeline.Queue(b, client.Op[any](op))
	after := pipeline.Queue(b, bound.NewValue[string](d.c, r.Key).ExistsOp())
	_ = b.Exec(ctx) // the futures hold the errors

	reply, err := middle.Result()
	neighbours := errors.Join(dropped(before.Result()), dropped(after.Result()))
	if err == nil && neighbours != nil {
		return nil, fmt.Errorf("a neighbour in the batch failed: %w", neighbours)
	}
	return reply, err
}
