package bound

import (
	"context"
	"iter"
	"strings"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/scan"
)

// scanning decodes what one of package scan's iterators finds at h's key.
func scanning[S, T any](
	ctx context.Context, h *client.Handle, name string, o scan.Options,
	source func(context.Context, *client.Client, string, scan.Options) iter.Seq2[S, error],
	decode func(S) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		if err := handle.Check(h); err != nil {
			yield(zero, engine.Named(name, h.Key(), err))
			return
		}
		c := handle.Client(h)
		for stored, err := range source(ctx, (*client.Client)(c), strings.TrimPrefix(h.Key(), c.Prefix()), o) {
			var v T
			if err == nil {
				if v, err = decode(stored); err != nil && o.SkipUndecodable {
					continue
				}
			}
			if err != nil {
				yield(zero, engine.Named(name, h.Key(), err))
				return
			}
			if !yield(v, nil) {
				return
			}
		}
	}
}
