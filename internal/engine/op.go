package engine

import (
	"context"
	"fmt"
)

// Op is the inside of a client.Op, which has the same underlying type.
type Op[T any] struct {
	request *Request // nil for the zero Op
	client  *Client
	decode  func(reply any) (T, error)
}

// NewOp pairs a request with the decoder of its reply.
func NewOp[T any](c *Client, r *Request, decode func(reply any) (T, error)) Op[T] {
	if r.Err == nil {
		r.Err = r.checkSize()
	}
	if r.Err == nil && r.Key == "" && c.conn.Topology == Ring && !r.Opaque && !r.scripted() {
		// A Ring pipeline sends the empty key to a random shard.
		r.Err = fmt.Errorf("%w: the empty key on a Ring", ErrUnsupported)
	}
	return Op[T]{request: r, client: c, decode: decode}
}

var errZeroOp = Invalid("the zero Op")

// Run sends the operation as one call of the public API.
func (op Op[T]) Run(ctx context.Context) (T, error) {
	if op.request != nil && op.client.interceptor != nil {
		return Intercepted(ctx, op.client, op.request.Name, op.request.Key, op.Send)
	}
	return op.Send(ctx)
}

// Exec is like Run, for the effect alone.
func (op Op[T]) Exec(ctx context.Context) error {
	_, err := op.ForEffect().Run(ctx)
	return err
}

// ForEffect returns op for a caller that ignores its result.
func (op Op[T]) ForEffect() Op[T] {
	if op.request != nil && op.request.Effect == SameData {
		repeatable := *op.request
		repeatable.Effect = Idempotent
		op.request = &repeatable
	}
	return op
}

// Send is like Run, for a step of a call that is intercepted as a whole.
func (op Op[T]) Send(ctx context.Context) (zero T, _ error) {
	if err := op.check(ctx); err != nil {
		return zero, err
	}
	reply, err := op.client.dispatcherFor(op.request).Do(ctx, op.request)
	return op.finish(ctx, reply, err)
}

func (c *Client) dispatcherFor(r *Request) Dispatcher {
	if c.dispatcher == nil || r.Alone {
		return c.conn
	}
	return c.dispatcher
}

// Trace is like Send, without the dispatcher, and also reports whether an attempt went
// unanswered. Such an attempt may reach the server after the one that gave the result.
func (op Op[T]) Trace(ctx context.Context) (v T, unanswered bool, err error) {
	if err := op.check(ctx); err != nil {
		return v, false, err
	}
	reply, unanswered, err := op.client.conn.do(ctx, op.request)
	v, err = op.finish(ctx, reply, err)
	return v, unanswered, err
}

// check says why op must not be sent.
func (op Op[T]) check(ctx context.Context) error {
	if op.request == nil {
		return errZeroOp
	}
	return op.client.Named(ctx, op.request.Name, op.request.Key, op.request.Err)
}

func (op Op[T]) finish(ctx context.Context, reply any, err error) (v T, _ error) {
	if err == nil {
		v, err = op.decode(reply)
	} else {
		err = explain(op.request, err)
	}
	return v, op.client.Named(ctx, op.request.Name, op.request.Key, err)
}

// Pending is an Op on its way through a batch.
type Pending[T any] struct {
	Call
	client *Client
	decode func(reply any) (T, error)
}

// Init prepares p to run op on conn, or says why op cannot be sent.
func (p *Pending[T]) Init(conn *Conn, op Op[T]) error {
	if err := op.check(context.Background()); err != nil {
		return err
	}
	p.Request, p.client, p.decode = op.request, op.client, op.decode
	if !conn.Same(op.client.conn) {
		return p.Named(context.Background(), Invalid("the Op belongs to another connection"))
	}
	return nil
}

// Named adds p's operation and key to err.
func (p *Pending[T]) Named(ctx context.Context, err error) error {
	return p.client.Named(ctx, p.Name, p.Key, err)
}

// Result decodes the outcome of the call.
func (p *Pending[T]) Result(ctx context.Context) (T, error) {
	return Op[T]{p.Request, p.client, p.decode}.finish(ctx, p.Reply, p.Err)
}
