package bound

import (
	"context"
	"iter"
	"strings"

	"github.com/rediskit/rediskit/client"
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
		c := handle.Client(h)
		if err := handle.Of(h).Err(); err != nil {
			yield(zero, c.Named(ctx, name, h.Key(), err))
			return
		}
		for stored, err := range source(ctx, (*client.Client)(c), strings.TrimPrefix(h.Key(), c.Prefix()), o) {
			var v T
			if err == nil {
				v, err = decode(stored)
				if err != nil && o.SkipUndecodable {
					continue
				}
			}
			if err != nil {
				yield(zero, c.Named(ctx, name, h.Key(), err))
				return
			}
			if !yield(v, nil) {
				return
			}
		}
	}
}
