package handle

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// The size of a bulk call's commands and round trips.
const (
	chunkItems = 1000
	chunkBytes = 256 << 10
	readChunks = 32  // in a round trip, where the replies can be large
	tripChunks = 128 // and where they are not
	fewItems   = 32  // so few are tried as one command first
)

// Variadic describes a command of the form "command key item…". From it come the Op, and the
// direct forms that take any number of items.
type Variadic struct {
	Name    string
	Command any // a string constant
	Effect  engine.Effect
	Merge   *engine.Merge
	Width   int // arguments for each item
	Chunk   int // items in one command of a bulk call, if not chunkItems
}

func (v *Variadic) draft(h *client.Handle, args *Args) Draft {
	d := Write(h, v.Name, v.Effect, v.Command, args.list...)
	if !args.bulk {
		d.Merge = v.Merge
	}
	return d
}

func draftAll[T any](h *client.Handle, v *Variadic, items []T, add Appender[T]) Draft {
	args := NewArgs(len(items) * v.Width)
	args.bulk = len(items) > fewItems
	for _, item := range items {
		if err := add(args, item); err != nil {
			return v.draft(h, args).Check(err)
		}
	}
	return v.draft(h, args)
}

// VariadicOp makes one command of all the items.
func VariadicOp[T, R any](h *client.Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error)) client.Op[R] {
	if len(items) == 0 {
		return Nothing[R](h, v.Name)
	}
	return Op(draftAll(h, v, items, add), decode)
}

// RunSlice is a call that sends the items in as many commands as they need, and combines
// their results with fold. A nil fold keeps the last.
func RunSlice[T, R any](
	ctx context.Context, h *client.Handle, v *Variadic, items []T, add Appender[T], decode func(any) (R, error), fold func(all, part R) R,
) (R, error) {
	if 0 < len(items) && len(items) <= fewItems {
		if d := draftAll(h, v, items, add); len(items) == 1 || d.Size() <= chunkBytes {
			return Op(d, decode).Run(ctx)
		}
	}
	return RunSeq(ctx, h, v, slices.Values(items), add, decode, fold)
}

// RunCounting is RunSlice for a command that replies with a count; it returns the sum.
func RunCounting[T any](ctx context.Context, h *client.Handle, v *Variadic, items []T, add Appender[T]) (int64, error) {
	return RunSlice(ctx, h, v, items, add, reply.Int, Sum)
}

// Sum is the fold for counts.
func Sum(all, part int64) int64 { return all + part }

// RunSeq is like RunSlice. It encodes each item before it asks for the next.
func RunSeq[T, R any](
	ctx context.Context, h *client.Handle, v *Variadic, items iter.Seq[T], add Appender[T], decode func(any) (R, error), fold func(all, part R) R,
) (R, error) {
	return Call(ctx, h, v.Name, func(ctx context.Context) (R, error) { return SendSeq(ctx, h, v, items, add, decode, fold) })
}

// SendSeq is RunSeq as a step of a [Call].
func SendSeq[T, R any](
	ctx context.Context, h *client.Handle, v *Variadic, items iter.Seq[T], add Appender[T], decode func(any) (R, error), fold func(all, part R) R,
) (R, error) {
	op := func(d Draft) client.Op[R] { return Op(d, decode) }
	return sendFolding(ctx, h, tripChunks, Map(chunks(h, v, items, add), op), fold)
}

// RunChunks is like RunSlice, for an Op whose decoder needs its items.
func RunChunks[T, R any](ctx context.Context, h *client.Handle, name string, items []T, op func([]T) client.Op[R], fold func(all, part R) R) (R, error) {
	if 0 < len(items) && len(items) <= chunkItems {
		return op(items).Run(ctx)
	}
	return Call(ctx, h, name, func(ctx context.Context) (R, error) {
		return sendFolding(ctx, h, readChunks, Map(slices.Chunk(items, chunkItems), op), fold)
	})
}

func sendFolding[R any](ctx context.Context, h *client.Handle, depth int, ops iter.Seq[client.Op[R]], fold func(all, part R) R) (all R, _ error) {
	if err := Of(h).Err(); err != nil {
		return all, err
	}
	first := true
	err := RunAll(ctx, h, depth, ops, func(part R) {
		if first || fold == nil {
			all = part
		} else {
			all = fold(all, part)
		}
		first = false
	})
	return ZeroOnError(all, err)
}

// chunks drafts a command for each so many items. One that cannot be encoded ends them.
func chunks[T any](h *client.Handle, v *Variadic, items iter.Seq[T], add Appender[T]) iter.Seq[Draft] {
	return func(yield func(Draft) bool) {
		args, n := NewBulkArgs(fewItems*v.Width), 0
		for item := range items {
			if err := add(args, item); err != nil {
				yield(v.draft(h, args).Check(err))
				return
			}
			n++
			if n < cmp.Or(v.Chunk, chunkItems) && args.bytes < chunkBytes {
				continue
			}
			if !yield(v.draft(h, args)) {
				return
			}
			args, n = NewBulkArgs(n*v.Width), 0
		}
		if n > 0 {
			yield(v.draft(h, args))
		}
	}
}
