package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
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
			inFlight.Go(func() { runner.Run(ctx, next.calls) })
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
		runner.Run(ctx, filling.calls)
	}
	return cmp.Or(filling.collect(ctx, each), invalid)
}

// Transact runs ops as one transaction, and returns the first error.
func Transact[T any](ctx context.Context, c *Client, ops iter.Seq[Op[T]]) error {
	var all chunk[T]
	for op := range ops {
		if err := all.add(c.conn, op); err != nil {
			return err
		}
	}
	(&Runner{Conn: c.conn, Atomic: true}).Run(ctx, all.calls)
	return all.collect(ctx, nil)
}

// chunk is the Ops of one round trip.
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
