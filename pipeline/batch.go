// Package pipeline sends the operations of any handle in few round trips.
//
//   - A [Batch] collects operations on one goroutine and sends them on Exec.
//   - A [Batcher] takes a stream of them from many goroutines, in the background.
//   - [Auto] makes ordinary concurrent calls share round trips.
//
// All three merge operations into fewer commands where each still gets the result
// that it would have had alone: Bloom adds and lookups, Hash.Get and Set,
// Set.Contains, SortedSet.Score, HLL.Add, and geo's Add and Position on one key, and
// Value.Set in one slot. All keep the promises of a direct call, and go-redis hooks
// see every command sent.
package pipeline

import (
	"cmp"
	"context"
	"fmt"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Batch is a list of operations to send together. They run in their order; on
// Cluster and Ring, in their order on each node. It is not safe for concurrent use.
type Batch struct {
	conn    *engine.Conn
	atomic  bool
	queue   queue
	refused error // of the first Op that could not be queued
}

// NewBatch returns an empty batch. It is sent in as many round trips as its size
// needs, and the failure of one operation does not touch the others.
func NewBatch(c *client.Client) *Batch { return &Batch{conn: (*engine.Client)(c).Conn()} }

// NewAtomicBatch returns an empty batch that is sent as one MULTI/EXEC, so that no
// other client's command comes between its operations. If one of them is invalid,
// or their keys lie in several slots or shards (client.ErrCrossSlot), none is sent.
// Redis undoes nothing: if one fails on the server, the others still apply.
func NewAtomicBatch(c *client.Client) *Batch {
	return &Batch{conn: (*engine.Client)(c).Conn(), atomic: true}
}

// Queue adds op to b. An Op of another connection is client.ErrInvalid.
func Queue[T any](b *Batch, op client.Op[T]) *Future[T] {
	f, err := newFuture(b.conn, op)
	if err == nil {
		b.queue.add(f)
	} else if b.refused == nil {
		b.refused = err
	}
	return f
}

// Len returns the number of operations that Exec would send.
func (b *Batch) Len() int { return len(b.queue) }

// Exec runs the operations, gives every Future its result, and leaves b empty. It
// returns one of their errors, but never client.ErrNotFound: that something is absent
// is a result. A write that the server refuses for it, such as a Rename, is a failure.
func (b *Batch) Exec(ctx context.Context) error {
	q, first := b.queue, b.refused
	b.queue, b.refused = nil, nil
	switch {
	case len(q) == 0:
	case !b.atomic:
		(&engine.Runner{Conn: b.conn}).Run(ctx, q.calls())
	case first == nil:
		engine.Atomic(ctx, b.conn, q.calls())
	default:
		unsent := fmt.Errorf("the atomic batch was not sent: %w", first)
		for _, call := range q.calls() {
			call.Err = unsent
		}
	}
	for _, f := range q {
		if err := f.settle(ctx); err != nil {
			first = cmp.Or(first, err)
		}
	}
	return first
}
