package client

import (
	"context"

	"github.com/rediskit/rediskit/internal/engine"
)

// Op is one operation that takes one round trip and gives a T. It is an immutable value, and
// making it does no I/O: run it, or queue it in package pipeline, any number of times. An
// operation with no result is an Op[struct{}].
//
// Bad input does not fail when the Op is made, but when it is run, and nothing is sent then.
// An Op takes at most 4000 arguments; the direct methods take any number.
type Op[T any] engine.Op[T]

func newOp[T any](c *engine.Client, r *engine.Request, decode func(reply any) (T, error)) Op[T] {
	return Op[T](engine.NewOp(c, r, decode))
}

// Run sends the operation and returns its result.
func (op Op[T]) Run(ctx context.Context) (T, error) { return engine.Op[T](op).Run(ctx) }

// Exec sends the operation for its effect alone. A write whose second run would only answer
// differently, such as Delete, or Add and Remove on a set, can then be sent again when its
// reply is lost, where Run gives [ErrUnknownOutcome]. An increment, push or pop still cannot.
func (op Op[T]) Exec(ctx context.Context) error { return engine.Op[T](op).Exec(ctx) }
