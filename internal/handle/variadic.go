package handle

import (
	"cmp"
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
	fewItems   = 32 // so few are tried as one command first
)

// Variadic describes a command of the form "command key item…". From it come
// the Op, and the direct forms that take any number of items.
type Variadic struct {
	Name    string
	Command any // a string constant
	Effect  engine.Effect
	Merge   *engine.Merge
	Width   int // arguments for each item
	Chunk   int // items in one command of a bulk call, if not chunkItems
}

// An Appender encodes an item as one or more arguments.
type Appender[T any] = func(args []any, item T) ([]any, error)

// AddString is the Appender for plain strings.
func AddString(args []any, s string) ([]any, error) { return append(args, s), nil }

// start drafts the command, with room for n items.
func (v *Variadic) start(h *Handle, n int) Draft {
	return begin(h, v.Name, v.Effect, v.Command, n*v.Width)
}

// finish completes a draft to which items were appended.
func (v *Variadic) finish(h *Handle, d Draft) Draft {
	own := len(d.Args) - 2
	return expiring(h, checked(h, d), 1).Merging(v.Merge, own)
}

func draftAll[T any](h *Handle, v *Variadic, items []T, add Appender[T]) Draft {
	d := v.start(h, len(items))
	for _, item := range items {
		if d.Args, d.err = add(d.Args, item); d.err != nil {
			return d
		}
	}
	return v.finish(h, d)
}

// VariadicOp makes one command of all the items.
func VariadicOp[T, R any](h *Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error)) engine.Op[R] {
	if len(items) == 0 {
		return Nothing[R](h, v.Name)
	}
	return Op(draftAll(h, v, items, add), decode)
}

// RunSlice sends the items in as many commands as they need, and passes the
// result of each to each, which may be nil.
func RunSlice[T, R any](ctx context.Context, h *Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error), each func(R)) error {
	if 0 < len(items) && len(items) <= fewItems {
		if d := draftAll(h, v, items, add); len(items) == 1 || d.Size() <= chunkBytes {
			result, err := Op(d, decode).Run(ctx)
			if err == nil && each != nil {
				each(result)
			}
			return err
		}
	}
	return RunSeq(ctx, h, v, slices.Values(items), add, decode, each)
}

// RunCounting is RunSlice for a command that replies with a count; it returns the sum.
func RunCounting[T any](ctx context.Context, h *Handle, v *Variadic, items []T, add Appender[T]) (int64, error) {
	var sum int64
	err := RunSlice(ctx, h, v, items, add, reply.Int, func(n int64) { sum += n })
	return Whole(sum, err)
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
		d, n, bytes := v.start(h, fewItems), 0, 0
		for item := range items {
			before := len(d.Args)
			if d.Args, d.err = add(d.Args, item); d.err != nil {
				yield(Op(d, decode))
				return
			}
			for _, arg := range d.Args[before:] {
				s, _ := arg.(string)
				bytes += len(s)
			}
			if n++; n == cmp.Or(v.Chunk, chunkItems) || bytes >= chunkBytes {
				if !yield(Op(v.finish(h, d), decode)) {
					return
				}
				d, n, bytes = v.start(h, n), 0, 0
			}
		}
		if n > 0 {
			yield(Op(v.finish(h, d), decode))
		}
	}, each)
}
