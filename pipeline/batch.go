// Package pipeline sends the operations of any handle in few round trips.
//
//   - A [Batch] collects operations on one goroutine and sends them on Exec.
//   - A [Batcher] takes a stream of them from many goroutines, in the background.
//   - [Auto] makes ordinary concurrent calls share round trips.
//
// All three merge operations into fewer commands where each still gets the result that it
// would have had alone; docs/batching.md lists them. All keep the promises of a direct
// call, and go-redis hooks see every command sent.
package pipeline

import (
	"context"
	"fmt"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Batch is a list of operations to send together. They run in their order; on
// Cluster and Ring, in their order on each node. It is not safe for concurrent use.
type Batch struct {
	client  *engine.Client
	atomic  bool
	queue   queue
	invalid error // of the first Op that could not be queued
}

// NewBatch returns an empty batch. It is sent in as many round trips as its size
// needs, and the failure of one operation does not touch the others.
func NewBatch(c *client.Client) *Batch { return &Batch{client: (*engine.Client)(c)} }

// NewAtomicBatch returns an empty batch that is sent as one MULTI/EXEC, so that no
// other client's command comes between its operations. If one of them is invalid,
// or their keys lie in several slots or shards (client.ErrCrossSlot), none is sent.
// Redis undoes nothing: if one fails on the server, the others still apply.
func NewAtomicBatch(c *client.Client) *Batch {
	return &Batch{client: (*engine.Client)(c), atomic: true}
}

// Queue adds op to b. An Op of another connection is client.ErrInvalid.
func Queue[T any](b *Batch, op client.Op[T]) *Future[T] {
	f, err := newFuture(b.client.Conn(), op)
	if err == nil {
		b.queue = append(b.queue, f)
	} else if b.invalid == nil {
		b.invalid = err
	}
	return f
}

// Len returns the number of operations that Exec would send.
func (b *Batch) Len() int { return len(b.queue) }

// Exec runs the operations, gives every Future its result, and leaves b empty. It
// returns one of their errors, but never client.ErrNotFound: that something is absent
// is a result. A write that the server refuses for it, such as a Rename, is a failure.
// If the outcome of any write is unknown, the error is a client.ErrUnknownOutcome.
func (b *Batch) Exec(ctx context.Context) error {
	q, invalid := b.queue, b.invalid
	b.queue, b.invalid = nil, nil
	sent := false
	err := b.client.Intercept(ctx, "Batch.Exec", "", func(ctx context.Context) error {
		sent = true
		if b.atomic && invalid != nil {
			q.fail(fmt.Errorf("the atomic batch was not sent: %w", invalid))
		} else {
			(&engine.Runner{Conn: b.client.Conn(), Atomic: b.atomic}).Run(ctx, q.calls())
		}
		return gravest(invalid, q.settle(ctx))
	})
	if !sent { // an interceptor has refused it
		q.fail(err)
		q.settle(ctx)
	}
	return err
}
