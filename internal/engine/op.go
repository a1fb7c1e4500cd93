package engine

import (
	"context"
	"errors"
	"fmt"
)

// Op is one operation that takes one round trip and gives a T. It is an
// immutable value: run it, or queue it in a batch, any number of times.
type Op[T any] struct {
	request Request
	client  *Client
	decode  func(reply any) (T, error)
	err     error
}

// NewOp pairs a request with the decoder of its reply.
func NewOp[T any](c *Client, r Request, decode func(reply any) (T, error)) Op[T] {
	if r.Key == "" && c.conn.Topology == Ring && !r.Opaque && r.Script == nil {
		// A Ring pipeline sends the empty key to a random shard.
		return Failed[T](r.Name, r.Key, fmt.Errorf("%w: the empty key on a Ring", ErrUnsupported))
	}
	return Op[T]{request: r, client: c, decode: decode}
}

// Failed returns an Op that sends nothing and gives err.
func Failed[T any](name, key string, err error) Op[T] {
	return Op[T]{err: Named(name, key, err)}
}

// Run sends the operation and returns its result.
func (op Op[T]) Run(ctx context.Context) (T, error) {
	if err := op.check(); err != nil {
		var zero T
		return zero, err
	}
	if d := op.client.dispatcher; d != nil && !op.request.Alone {
		reply, err := d.Do(ctx, op.request)
		return op.finish(ctx, reply, err)
	}
	reply, err := op.client.conn.Do(ctx, &op.request)
	return op.finish(ctx, reply, err)
}

// Exec runs an Op whose result does not matter.
func Exec[T any](ctx context.Context, op Op[T]) error {
	_, err := op.Run(ctx)
	return err
}

var errZeroOp = Invalid("the zero Op")

func (op *Op[T]) check() error {
	if op.err == nil && op.client == nil {
		return errZeroOp
	}
	return op.err
}

func (op *Op[T]) finish(ctx context.Context, reply any, err error) (T, error) {
	return finish(ctx, op.client, &op.request, op.decode, reply, err)
}

func finish[T any](ctx context.Context, c *Client, r *Request, decode func(any) (T, error), reply any, err error) (T, error) {
	if err == nil {
		v, err := decode(reply)
		return v, Named(r.Name, r.Key, err)
	}
	err = Named(r.Name, r.Key, explain(r, err))
	if errors.Is(err, ErrUnknownOutcome) {
		c.Notify(ctx, Event{Kind: UnknownOutcome, Key: r.Key, Err: err})
	}
	var zero T
	return zero, err
}

// Pending is an Op on its way through a batch.
type Pending[T any] struct {
	Call
	client *Client
	decode func(reply any) (T, error)
}

// Init prepares p to run op on conn, or says why op cannot be sent.
func (p *Pending[T]) Init(conn *Conn, op *Op[T]) error {
	if err := op.check(); err != nil {
		return err
	}
	if !conn.Same(op.client.conn) {
		return Named(op.request.Name, op.request.Key, Invalid("the Op belongs to another connection"))
	}
	p.Request, p.client, p.decode = op.request, op.client, op.decode
	return nil
}

// Finish decodes the outcome of the call, and lets go of its arguments and reply.
func (p *Pending[T]) Finish(ctx context.Context) (T, error) {
	v, err := finish(ctx, p.client, &p.Request, p.decode, p.Reply, p.Err)
	p.Args, p.Reply = nil, nil
	return v, err
}
