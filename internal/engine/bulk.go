package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
)

// RunAll runs the Ops of a bulk call in order, up to depth in a round trip, and passes each
// result to each, which may be nil. It builds the next round trip while one is under way,
// and stops at the first error.
func RunAll[T any](ctx context.Context, c *Client, depth int, ops iter.Seq[Op[T]], each func(T)) error {
	var (
		filling, flying = new(chunk[T]), new(chunk[T])
		inFlight        sync.WaitGroup
		invalid         error // what came before a bad Op is still sent
		runner          = &Runner{Conn: c.conn}
		room            = MaxTripBytes // at first little, so that the server starts soon
	)
	defer inFlight.Wait()
	for op := range ops {
		invalid = op.check(ctx)
		if invalid != nil {
			break
		}
		if len(filling.calls) == depth || filling.bytes >= room {
			inFlight.Wait()
			if err := flying.collect(ctx, each); err != nil {
				return err
			}
			next := filling
			inFlight.Go(func() { next.run(ctx, runner) })
			flying, filling = next, new(chunk[T])
			room = largeTripBytes
		}
		if err := filling.add(c.conn, op); err != nil {
			return err
		}
	}
	inFlight.Wait()
	if err := flying.collect(ctx, each); err != nil {
		return err
	}
	if len(filling.calls) == 1 {
		only := filling.calls[0]
		only.Reply, only.Err = c.dispatcherFor(only.Request).Do(ctx, only.Request)
	} else {
		filling.run(ctx, runner)
	}
	return cmp.Or(filling.collect(ctx, each), invalid)
}

// chunk is the Ops of one round trip, or on a slow link of a few.
type chunk[T any] struct {
	pending []*Pending[T]
	calls   []*Call
	bytes   int
}

func (c *chunk[T]) add(conn *Conn, op Op[T]) error {
	p := new(Pending[T])
	if err := p.Init(conn, op); err != nil {
		return err
	}
	c.pending = append(c.pending, p)
	c.calls = append(c.calls, &p.Call)
	c.bytes += p.Size()
	return nil
}

// run sends the calls, and stops after a round trip in which one has failed.
func (c *chunk[T]) run(ctx context.Context, runner *Runner) {
	for calls := c.calls; len(calls) > 0; {
		n := runner.runTrip(ctx, calls)
		if slices.ContainsFunc(calls[:n], func(call *Call) bool { return call.Err != nil }) {
			return
		}
		calls = calls[n:]
	}
}

// collect passes the results to each, up to the first error. That does not hide a later
// unknown outcome.
func (c *chunk[T]) collect(ctx context.Context, each func(T)) error {
	for i, p := range c.pending {
		v, err := p.Result(ctx)
		if err != nil && !errors.Is(err, ErrUnknownOutcome) {
			return joinUnknown(ctx, err, c.pending[i+1:])
		}
		if err != nil {
			return err
		}
		if each != nil {
			each(v)
		}
	}
	return nil
}

func joinUnknown[T any](ctx context.Context, err error, later []*Pending[T]) error {
	for _, p := range later {
		if errors.Is(p.Err, ErrUnknownOutcome) {
			_, unknown := p.Result(ctx)
			return errors.Join(err, unknown)
		}
	}
	return err
}
