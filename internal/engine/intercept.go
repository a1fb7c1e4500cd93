package engine

import (
	"context"
	"errors"
)

// An Interceptor surrounds one call of the public API.
type Interceptor func(ctx context.Context, op, key string, next func(context.Context) error) error

// WithInterceptor adds inner, inside any interceptor that c has.
func (c *Client) WithInterceptor(inner Interceptor) *Client {
	cp := *c
	cp.interceptor = inner
	if outer := c.interceptor; outer != nil {
		cp.interceptor = func(ctx context.Context, op, key string, next func(context.Context) error) error {
			return outer(ctx, op, key, func(ctx context.Context) error { return inner(ctx, op, key, next) })
		}
	}
	return &cp
}

// Intercepts reports whether c has an interceptor.
func (c *Client) Intercepts() bool { return c.interceptor != nil }

var errNotCalled = errors.New("the interceptor returned nil without calling next")

// Intercept runs work as one call of the public API: inside the interceptor, and with
// its error named. Within work, use [Op.Send] and [RunAll], which are not intercepted.
//
// Whatever the interceptor does, work runs at most once, and the result is nil only if
// work has succeeded.
func (c *Client) Intercept(ctx context.Context, op, key string, work func(context.Context) error) error {
	if c.interceptor == nil {
		return c.Named(ctx, op, key, work(ctx))
	}
	called := false
	outcome := errNotCalled
	err := c.interceptor(ctx, op, key, func(ctx context.Context) error {
		if !called {
			called = true
			outcome = c.Named(ctx, op, key, work(ctx))
		}
		return outcome
	})
	if err == nil {
		err = outcome
	}
	return c.Named(ctx, op, key, err)
}

// Intercepted is [Client.Intercept] for work that has a result.
func Intercepted[T any](ctx context.Context, c *Client, op, key string, work func(context.Context) (T, error)) (result T, err error) {
	err = c.Intercept(ctx, op, key, func(ctx context.Context) (err error) {
		result, err = work(ctx)
		return err
	})
	return result, err
}
