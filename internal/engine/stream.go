package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
)

// Stream runs the Ops of a bulk call in order, up to depth in a round trip, and
// passes each result to each, which may be nil. It builds the next round trip
// while one is under way, and stops at the first error.
func Stream[T any](ctx context.Context, c *Client, depth int, ops iter.Seq[Op[T]], each func(T)) error {
	var filling, flying *trip[T]
	defer func() { flying.wait() }()

	var refused error // what came before a bad Op is still sent
	for op := range ops {
		if op.request == nil {
			refused = op.refusal()
			break
		}
		if filling == nil {
			filling = new(trip[T])
		} else if len(filling.pending) == depth || filling.bytes >= MaxTripBytes {
			if err := flying.collect(ctx, each); err != nil {
				return err
			}
			flying, filling = filling, &trip[T]{pending: make([]Pending[T], 0, len(filling.pending))}
			flying.start(ctx, c.conn)
		}
		if err := filling.add(c.conn, op); err != nil {
			return err
		}
	}
	if err := flying.collect(ctx, each); err != nil || filling == nil {
		return cmp.Or(err, refused)
	}
	if p := &filling.pending[0]; len(filling.pending) == 1 && c.dispatcher != nil && !p.Alone {
		p.Reply, p.Err = c.dispatcher.Do(ctx, p.Request)
	} else {
		filling.run(ctx, c.conn)
	}
	return cmp.Or(filling.collect(ctx, each), refused)
}

// trip is one round trip of a stream. A nil trip is an empty one.
type trip[T any] struct {
	pending []Pending[T]
	bytes   int
	done    chan struct{} // set if it runs in the background
}

func (t *trip[T]) add(conn *Conn, op Op[T]) error {
	t.pending = append(t.pending, Pending[T]{})
	err := t.pending[len(t.pending)-1].Init(conn, op)
	if err == nil {
		t.bytes += op.request.Size()
	}
	return err
}

func (t *trip[T]) calls() []*Call {
	calls := make([]*Call, len(t.pending))
	for i := range calls {
		calls[i] = &t.pending[i].Call
	}
	return calls
}

func (t *trip[T]) run(ctx context.Context, conn *Conn) {
	(&Runner{Conn: conn}).Run(ctx, t.calls())
}

func (t *trip[T]) start(ctx context.Context, conn *Conn) {
	t.done = make(chan struct{})
	go func() {
		defer close(t.done)
		t.run(ctx, conn)
	}()
}

func (t *trip[T]) wait() {
	if t != nil && t.done != nil {
		<-t.done
	}
}

func (t *trip[T]) collect(ctx context.Context, each func(T)) error {
	if t == nil {
		return nil
	}
	t.wait()
	for i := range t.pending {
		v, err := t.pending[i].Finish(ctx)
		if err != nil {
			return t.failure(ctx, i, err)
		}
		if each != nil {
			each(v)
		}
	}
	return nil
}

// failure returns err, which is that of call i, without hiding a later unknown outcome.
func (t *trip[T]) failure(ctx context.Context, i int, err error) error {
	for ; i < len(t.pending)-1 && !errors.Is(err, ErrUnknownOutcome); i++ {
		if later := &t.pending[i+1]; errors.Is(later.Err, ErrUnknownOutcome) {
			_, unknown := later.Finish(ctx)
			return errors.Join(err, unknown)
		}
	}
	return err
}
