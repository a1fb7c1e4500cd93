package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// BatcherOptions say when a [Batcher] flushes. It holds at most two flushes: one
// under way, and one filling.
type BatcherOptions struct {
	// MaxOps flushes when so many operations wait. The default is 4096.
	MaxOps int
	// MaxBytes flushes when their commands are this large. The default is 1 MiB.
	MaxBytes int
	// MaxDelay flushes when the first has waited this long. The default is 1 ms.
	MaxDelay time.Duration
	// OnError gets each failure, in the sense of [Batch.Exec], one at a time. It must not
	// call Submit, Flush or Close, which may wait for it. By default, failures are
	// reported by the next Flush or Close, and so is a panic of OnError.
	OnError func(error)
}

// Stats counts what a [Batcher] has finished.
type Stats struct {
	Operations int64
	Commands   int64 // fewer than Operations where they were merged
	RoundTrips int64
	Failures   int64
}

// Batcher sends a stream of operations in the background, in the order in which
// they were submitted. It is safe for concurrent use, and has a goroutine only
// while it sends. Close it to make sure that all was sent.
//
// go-redis's hooks see a flush with a context of its own, so do not use a Batcher
// with a hook that reads the caller's, for a tenant's prefix say.
type Batcher struct {
	client  *engine.Client
	options BatcherOptions

	mu               sync.Mutex
	filling, sending *flush // either may be nil
	closed           bool
	stats            Stats
	unreported       int64 // failures since the last Flush, without OnError
	failure          error // the one that stands for them
}

// flush is operations that are sent together.
type flush struct {
	queue
	bytes int
	timer *time.Timer
	due   bool          // it goes as soon as the one before is done
	taken chan struct{} // closed when it stops filling
	done  chan struct{}
}

// NewBatcher returns a Batcher. Negative options make Submit give client.ErrInvalid.
func NewBatcher(c *client.Client, o BatcherOptions) *Batcher {
	o.MaxOps, o.MaxBytes = cmp.Or(o.MaxOps, 4096), cmp.Or(o.MaxBytes, engine.MaxTripBytes)
	o.MaxDelay = cmp.Or(o.MaxDelay, time.Millisecond)
	return &Batcher{client: (*engine.Client)(c), options: o}
}

// Submit hands op to b, and waits while b is full. An error means that op will not
// be sent: it is invalid, ctx has ended, or b is closed (client.ErrClosed). The
// Future then holds that error too. Once accepted, op no longer depends on ctx.
func Submit[T any](ctx context.Context, b *Batcher, op client.Op[T]) (*Future[T], error) {
	f, err := newFuture(b.client.Conn(), op)
	if err != nil {
		return f, err
	}
	size := f.pending.Size()

	b.mu.Lock()
	defer b.mu.Unlock()
	next, err := b.room(ctx)
	if err != nil {
		f.pending.Err = f.pending.Named(ctx, err)
		return f, f.pending.Err
	}
	f.done = next.done
	next.queue = append(next.queue, f)
	next.bytes += size
	if b.full(next) {
		b.release(next)
	}
	return f, nil
}

func (b *Batcher) full(f *flush) bool {
	return len(f.queue) >= b.options.MaxOps || f.bytes >= b.options.MaxBytes
}

// room returns a flush that can take one more. It unlocks b while it waits.
func (b *Batcher) room(ctx context.Context) (*flush, error) {
	for {
		switch o := b.options; {
		case o.MaxOps < 0 || o.MaxBytes < 0 || o.MaxDelay < 0:
			return nil, engine.Invalid("MaxOps, MaxBytes and MaxDelay must not be negative")
		case b.closed:
			return nil, client.ErrClosed
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case b.filling == nil:
			f := &flush{taken: make(chan struct{}), done: make(chan struct{})}
			f.timer = time.AfterFunc(o.MaxDelay, func() {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.release(f)
			})
			b.filling = f
			return f, nil
		case !b.full(b.filling):
			return b.filling, nil
		}
		taken := b.filling.taken
		b.mu.Unlock()
		select {
		case <-taken:
		case <-ctx.Done():
		}
		b.mu.Lock()
	}
}

// release sends f now, or after the flush that is under way. b is locked.
func (b *Batcher) release(f *flush) {
	if b.take(f) {
		go b.send(f)
	}
}

// take makes f due, and reports whether the caller is to send it now. b is locked.
func (b *Batcher) take(f *flush) bool {
	f.due = true
	if f != b.filling || b.sending != nil {
		return false
	}
	b.filling, b.sending = nil, f
	f.timer.Stop()
	close(f.taken)
	return true
}

func (b *Batcher) send(f *flush) {
	runner := engine.Runner{Conn: b.client.Conn()}
	failures := b.run(f.queue, &runner)
	unreported := b.report(failures)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.stats.Operations += int64(len(f.queue))
	b.stats.Commands += runner.Commands
	b.stats.RoundTrips += runner.RoundTrips
	b.stats.Failures += int64(len(failures))
	if len(unreported) > 0 {
		b.unreported += int64(len(unreported))
		b.failure = gravest(b.failure, unreported)
	}
	close(f.done)
	b.sending = nil
	if b.filling != nil && b.filling.due {
		b.release(b.filling)
	}
}

// run gives each future of q its result, and returns the failures.
func (b *Batcher) run(q queue, runner *engine.Runner) (failures []error) {
	ctx, sent := context.Background(), false
	err := engine.Recovering(func() error {
		return b.client.Intercept(ctx, "Batcher.Flush", "", func(ctx context.Context) error {
			sent = true
			runner.Run(ctx, q.calls())
			failures = q.settle(ctx)
			return gravest(nil, failures)
		})
	})
	if !sent {
		q.fail(err)
		failures = q.settle(ctx)
	}
	return failures
}

// report passes failures to OnError, and returns those that Flush must report.
func (b *Batcher) report(failures []error) (unreported []error) {
	if b.options.OnError == nil {
		return failures
	}
	for _, failure := range failures {
		panicked := engine.Recovering(func() error {
			b.options.OnError(failure)
			return nil
		})
		if panicked != nil {
			unreported = append(unreported, fmt.Errorf("OnError: %w, on %w", panicked, failure))
		}
	}
	return unreported
}

// Flush waits until all that was submitted before it has run, or ctx ends. Without
// OnError, it reports the failures since the last Flush: their number, and the first,
// or in its place the first client.ErrUnknownOutcome.
func (b *Batcher) Flush(ctx context.Context) error {
	b.mu.Lock()
	last := cmp.Or(b.filling, b.sending)
	mine := last != nil && b.take(last)
	b.mu.Unlock()
	switch {
	case mine && ctx.Done() == nil: // the caller cannot leave, and so needs no goroutine
		b.send(last)
	case mine:
		go b.send(last)
	}
	if last != nil && !await(ctx, last.done) {
		return &client.Error{Op: "Batcher.Flush", Err: ctx.Err()}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	n, failure := b.unreported, b.failure
	b.unreported, b.failure = 0, nil
	if n == 0 {
		return nil
	}
	return fmt.Errorf("%d of the Batcher's operations failed, such as: %w", n, failure)
}

// Close refuses further operations, and then does a Flush. If ctx ends first, the
// rest is still sent, and another Close waits for it.
func (b *Batcher) Close(ctx context.Context) error {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	return b.Flush(ctx)
}

// Stats returns the counts so far.
func (b *Batcher) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stats
}
