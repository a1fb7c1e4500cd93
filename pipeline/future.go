package pipeline

import (
	"cmp"
	"context"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Future is the result of an Op in a [Batch] or [Batcher].
type Future[T any] struct {
	pending engine.Pending[T] // its Err becomes the result's
	value   T
	done    <-chan struct{} // in a Batcher, closed once the result is set
}

var errNotRun = engine.Invalid("the Future was read before its Op had run")

// Result returns what the Op gave. Before it has run, that is client.ErrInvalid.
func (f *Future[T]) Result() (T, error) {
	if f.done != nil && !closed(f.done) {
		var zero T
		return zero, errNotRun
	}
	return f.value, f.pending.Err
}

// Wait is like Result, but for a Batcher's Future it first waits until the Op has
// run or ctx has ended. The Op runs either way.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if f.done != nil && !await(ctx, f.done) {
		var zero T
		return zero, ctx.Err()
	}
	return f.Result()
}

// await reports whether done is closed by the time ctx has ended.
func await(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return closed(done)
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// newFuture returns an error, which the Future holds too, if op cannot be sent.
func newFuture[T any](conn *engine.Conn, op client.Op[T]) (*Future[T], error) {
	f := new(Future[T])
	err := f.pending.Init(conn, engine.Op[T](op))
	f.pending.Err = cmp.Or(err, errNotRun)
	return f, err
}

func (f *Future[T]) call() *engine.Call { return &f.pending.Call }

// settle gives f the outcome of its call, and returns its error unless that only
// says that something is absent.
func (f *Future[T]) settle(ctx context.Context) error {
	p := &f.pending
	fromServer := p.Err
	// A codec runs here, and in a Batcher nobody else could recover.
	err := engine.Recovering(func() (err error) {
		f.value, err = p.Result(ctx)
		return err
	})
	p.Err = p.Named(ctx, err)
	failure := p.Err
	if failure == client.ErrNotFound { //nolint:errorlint // a miss is bare
		failure = nil
		if p.Effect != engine.Read { // a write that the server has refused must not go unnoticed
			failure = p.Named(ctx, fromServer)
		}
	}
	p.Request, p.Reply = nil, nil
	return failure
}

// queued is a Future of any type.
type queued interface {
	call() *engine.Call
	settle(context.Context) error
}

type queue []queued

func (q queue) calls() []*engine.Call {
	calls := make([]*engine.Call, len(q))
	for i, f := range q {
		calls[i] = f.call()
	}
	return calls
}

// fail gives every call err, in place of sending it.
func (q queue) fail(err error) {
	for _, f := range q {
		f.call().Err = err
	}
}

// settle gives every future its result, and returns the failures.
func (q queue) settle(ctx context.Context) (failures []error) {
	for _, f := range q {
		if err := f.settle(ctx); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// gravest returns the failure that stands for all. first may be nil.
func gravest(first error, later []error) error {
	for _, failure := range later {
		first = engine.Graver(first, failure)
	}
	return first
}
