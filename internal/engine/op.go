package engine

import (
	"context"
	"errors"
	"fmt"
)

// Op is one operation that takes one round trip and gives a T. It is an
// immutable value: run it, or queue it in a batch, any number of times.
type Op[T any] struct {
	request *Request // nil if it sends nothing; decode then gives the reason
	client  *Client
	decode  func(reply any) (T, error)
}

// NewOp pairs a request with the decoder of its reply.
func NewOp[T any](c *Client, r *Request, decode func(reply any) (T, error)) Op[T] {
	if r.Key == "" && c.conn.Topology == Ring && !r.Opaque && r.Script == nil {
		// A Ring pipeline sends the empty key to a random shard.
		return Failed[T](r.Name, r.Key, fmt.Errorf("%w: the empty key on a Ring", ErrUnsupported))
	}
	return Op[T]{request: r, client: c, decode: decode}
}

// Failed returns an Op that sends nothing and gives err.
func Failed[T any](name, key string, err error) Op[T] {
	return Op[T]{decode: func(any) (zero T, _ error) { return zero, Named(name, key, err) }}
}

// Run sends the operation and returns its result.
func (op Op[T]) Run(ctx context.Context) (T, error) {
	if op.request == nil {
		var zero T
		return zero, op.refusal()
	}
	var dispatcher Dispatcher = op.client.conn
	if op.client.dispatcher != nil && !op.request.Alone {
		dispatcher = op.client.dispatcher
	}
	reply, err := dispatcher.Do(ctx, op.request)
	return op.finish(ctx, reply, err)
}

// Trace runs a valid Op directly, and also reports whether an attempt went unanswered.
// Such an attempt may reach the server after the one that gave the result.
func Trace[T any](ctx context.Context, op Op[T]) (v T, unanswered bool, err error) {
	call := Call{Request: op.request}
	op.client.conn.do(ctx, &call)
	v, err = op.finish(ctx, call.Reply, call.Err)
	return v, call.unsure, err
}

// Exec runs an Op whose result does not matter.
func Exec[T any](ctx context.Context, op Op[T]) error {
	_, err := op.Run(ctx)
	return err
}

// refusal says why an Op without a request has none.
func (op Op[T]) refusal() error {
	if op.decode == nil {
		return Invalid("the zero Op")
	}
	_, err := op.decode(nil)
	return err
}

func (op Op[T]) finish(ctx context.Context, reply any, err error) (v T, _ error) {
	r := op.request
	if err == nil {
		if v, err = op.decode(reply); err != nil {
			err = Named(r.Name, r.Key, err)
		}
		return v, err
	}
	err = Named(r.Name, r.Key, explain(r, err))
	if errors.Is(err, ErrUnknownOutcome) {
		op.client.Notify(ctx, Event{Kind: UnknownOutcome, Key: r.Key, Err: err})
	}
	return v, err
}

// Pending is an Op on its way through a batch.
type Pending[T any] struct {
	Call
	client *Client
	decode func(reply any) (T, error)
}

// Init prepares p to run op on conn, or says why op cannot be sent.
func (p *Pending[T]) Init(conn *Conn, op Op[T]) error {
	if op.request == nil {
		return op.refusal()
	}
	if !conn.Same(op.client.conn) {
		return Named(op.request.Name, op.request.Key, Invalid("the Op belongs to another connection"))
	}
	p.Request, p.client, p.decode = op.request, op.client, op.decode
	return nil
}

// Finish decodes the outcome of the call, and lets go of its request and reply.
func (p *Pending[T]) Finish(ctx context.Context) (T, error) {
	v, err := Op[T]{p.Request, p.client, p.decode}.finish(ctx, p.Reply, p.Err)
	p.Request, p.Reply = nil, nil
	return v, err
}
