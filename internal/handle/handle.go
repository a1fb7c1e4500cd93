// Package handle is what all key-bound handles share: their codec, and the building of
// requests from their key and expiry.
//
// Handles embed client.Handle, whose methods are public API. Everything here is a
// function, which embedding does not pass on.
package handle

import (
	"context"
	"iter"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
)

// New binds a handle to the key name, under c's prefix.
func New(c *client.Client, name string) client.Handle {
	return client.Handle(binding.New((*engine.Client)(c), name))
}

// Of returns the inside of h.
func Of(h *client.Handle) *binding.Binding { return (*binding.Binding)(h) }

// Client returns the client that h was made with.
func Client(h *client.Handle) *engine.Client { return Of(h).Client() }

// Part returns a handle like h for its part number i.
func Part(h *client.Handle, i int) *client.Handle { return (*client.Handle)(Of(h).Part(i)) }

// WithKey returns a handle like h for another key, which is given in full.
func WithKey(h *client.Handle, key string) *client.Handle {
	return (*client.Handle)(Of(h).WithKey(key))
}

// Call runs work, which may take many commands, as one call of the public API: it passes
// the interceptor once, and its error is named. Within work, use [Send] and [RunAll].
func Call[T any](ctx context.Context, h *client.Handle, name string, work func(context.Context) (T, error)) (T, error) {
	return engine.Intercepted(ctx, Client(h), name, h.Key(), work)
}

// Do is [Call] for work that has no result.
func Do(ctx context.Context, h *client.Handle, name string, work func(context.Context) error) error {
	return Client(h).Intercept(ctx, name, h.Key(), work)
}

// Send runs op as a step of a [Call].
func Send[T any](ctx context.Context, op client.Op[T]) (T, error) { return engine.Op[T](op).Send(ctx) }

// RunAll runs ops as steps of a [Call], up to depth in a round trip; see engine.RunAll.
func RunAll[T any](ctx context.Context, h *client.Handle, depth int, ops iter.Seq[client.Op[T]], each func(T)) error {
	return engine.RunAll(ctx, Client(h), depth, Map(ops, inner), each)
}

func inner[T any](op client.Op[T]) engine.Op[T] { return engine.Op[T](op) }
