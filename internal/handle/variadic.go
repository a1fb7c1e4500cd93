package handle

import (
	"context"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// The size of a bulk call's commands and round trips.
const (
	chunkItems = 1000
	chunkBytes = 256 << 10
	tripChunks = 32
)

// Variadic describes a command of the form "command key item…". From it come
// the Op, and the direct forms that take any number of items.
type Variadic struct {
	Name    string
	Command any // a string constant
	Effect  engine.Effect
	Merge   *engine.Merge
	Width   int // arguments for each item
}

// An Appender encodes an item as one or more arguments.
type Appender[T any] = func(args []any, item T) ([]any, error)

// AddString is the Appender for plain strings.
func AddString(args []any, s string) ([]any, error) { return append(args, s), nil }

// draft takes the items' arguments behind two free places.
func (v *Variadic) draft(h *Handle, args []any) Draft {
	own := len(args) - 2
	args[0], args[1] = v.Command, h.key
	d := checked(h, drafted(h, v.Name, v.Effect, args))
	if v.Effect != engine.Read && h.expiry.Mode != Plain {
		expiring(h, &d, 1)
	}
	return d.Merging(v.Merge, own)
}

// VariadicOp makes one command of all the items.
func VariadicOp[T, R any](h *Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error)) engine.Op[R] {
	if len(items) == 0 {
		return Nothing[R](h, v.Name)
	}
	// The arguments are built in place, behind the command and the key.
	args := make([]any, 2, 2+v.Width*len(items))
	for _, item := range items {
		var err error
		if args, err = add(args, item); err != nil {
			return engine.Failed[R](v.Name, h.key, err)
		}
	}
	return Op(v.draft(h, args), decode)
}

// RunSlice sends the items in as many commands as they need, and passes the
// result of each to each, which may be nil.
func RunSlice[T, R any](ctx context.Context, h *Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error), each func(R)) error {
	if len(items) != 1 {
		return RunSeq(ctx, h, v, slices.Values(items), add, decode, each)
	}
	result, err := VariadicOp(h, v, items, add, decode).Run(ctx)
	if err == nil && each != nil {
		each(result)
	}
	return err
}

// RunCounting is RunSlice for a command that replies with a count; it returns the sum.
func RunCounting[T any](ctx context.Context, h *Handle, v *Variadic, items []T, add Appender[T]) (int64, error) {
	var sum int64
	if err := RunSlice(ctx, h, v, items, add, reply.Int, func(n int64) { sum += n }); err != nil {
		return 0, err
	}
	return sum, nil
}

// RunChunks is like RunSlice, for an Op whose decoder needs its items.
func RunChunks[T, R any](ctx context.Context, h *Handle, items []T, op func([]T) engine.Op[R], each func(R)) error {
	return engine.Stream(ctx, h.client, tripChunks, Map(slices.Chunk(items, chunkItems), op), each)
}

// RunSeq is like RunSlice. It encodes each item before it asks for the next.
func RunSeq[T, R any](ctx context.Context, h *Handle, v *Variadic, items iter.Seq[T], add Appender[T], decode func(any) (R, error), each func(R)) error {
	if err := Check(h); err != nil {
		return engine.Named(v.Name, h.key, err)
	}
	return engine.Stream(ctx, h.client, tripChunks, func(yield func(engine.Op[R]) bool) {
		args, n, bytes := make([]any, 2, 16), 0, 0
		for item := range items {
			before := len(args)
			var err error
			if args, err = add(args, item); err != nil {
				yield(engine.Failed[R](v.Name, h.key, err))
				return
			}
			for _, arg := range args[before:] {
				s, _ := arg.(string)
				bytes += len(s)
			}
			if n++; n == chunkItems || bytes >= chunkBytes {
				if !yield(Op(v.draft(h, args), decode)) {
					return
				}
				args, n, bytes = make([]any, 2, len(args)), 0, 0
			}
		}
		if n > 0 {
			yield(Op(v.draft(h, args), decode))
		}
	}, each)
}
