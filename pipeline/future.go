package pipeline

import (
	"context"
	"errors"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Future is the result of an Op in a [Batch] or [Batcher].
type Future[T any] struct {
	pending engine.Pending[T]
	value   T
	err     error
	done    <-chan struct{} // in a Batcher, closed once value and err are set
}

var errNotRun = engine.Invalid("the Future was read before its Op had run")

// Result returns what the Op gave. Before it has run, that is client.ErrInvalid.
func (f *Future[T]) Result() (T, error) {
	if f.done != nil {
		select {
		case <-f.done:
		default:
			var zero T
			return zero, errNotRun
		}
	}
	return f.value, f.err
}

// Wait is like Result, but for a Batcher's Future it first waits until the Op has
// run or ctx has ended. The Op runs either way.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if f.done != nil {
		select {
		case <-f.done:
		case <-ctx.Done():
			var zero T
			return zero, ctx.Err()
		}
	}
	return f.Result()
}

// newFuture returns an error, which the Future holds too, if op cannot be sent.
func newFuture[T any](conn *engine.Conn, op *client.Op[T]) (*Future[T], error) {
	f := &Future[T]{err: errNotRun}
	if err := f.pending.Init(conn, op); err != nil {
		f.err = err
		return f, err
	}
	return f, nil
}

// settle gives f the outcome of its call, and returns its error unless that only
// says that something is absent.
func (f *Future[T]) settle(ctx context.Context) error {
	if f.value, f.err = f.pending.Finish(ctx); f.err == nil || errors.Is(f.err, client.ErrNotFound) {
		return nil
	}
	return f.err
}

// queue is futures of any type, and their calls.
type queue struct {
	futures []interface{ settle(context.Context) error }
	calls   []*engine.Call
}

func enqueue[T any](q *queue, f *Future[T]) {
	q.futures, q.calls = append(q.futures, f), append(q.calls, &f.pending.Call)
}
