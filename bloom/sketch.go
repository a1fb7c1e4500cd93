package bloom

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
	"github.com/rediskit/rediskit/internal/reply"
)

// This file is what Cuckoo, TopK and CountMin share. Each is a type of the RedisBloom module.

// ErrNoSketch means that a [Cuckoo], [TopK] or [CountMin] was never created, or was
// deleted, evicted or expired. Only Create makes one, so that a lost key is never
// taken for an empty sketch.
var ErrNoSketch = errors.New("there is no sketch")

// Counted is an item and a number of occurrences.
type Counted[T any] struct {
	Item  T
	Count int64
}

//go:embed sketch.lua
var sketchLua string

var sketchScript = engine.NewExpiringScript(sketchLua).Failing(map[string]error{
	"NOSKETCH":           ErrNoSketch,
	"Maximum expansions": ErrFull, // of a growing Cuckoo filter that another client has made
	"NOMODULE":           fmt.Errorf("%w: it needs the RedisBloom module", client.ErrUnsupported),
})

// sketchType is a type of the module: its name in the reply of TYPE, and its INFO command.
type sketchType struct{ name, info any }

// sketchCommand is a command of the form "word key options… item…".
type sketchCommand struct {
	of      sketchType
	word    any
	options []any
	effect  engine.Effect
}

func (c *sketchCommand) draft(h *client.Handle, name string, args []any) handle.Draft {
	return handle.Script(h, name, c.effect, sketchScript, slices.Concat([]any{c.of.name, c.of.info, c.word}, args)...)
}

// createSketchOp makes the Op of Create, which sends "word key args…".
func createSketchOp(h *client.Handle, name string, of sketchType, invalid error, word any, args ...any) client.Op[bool] {
	c := sketchCommand{of: of, word: word, effect: engine.SameData}
	return handle.Op(c.draft(h, name, args).Check(invalid), reply.Bool)
}

// sketchCall applies a command to items of type T, for each of which the server has a result.
type sketchCall[T, R any] struct {
	handle  *client.Handle
	command *sketchCommand
	add     handle.Appender[T]
	decode  func(element any) (R, error)
}

func (c sketchCall[T, R]) draft(name string, args *handle.Args, items ...T) handle.Draft {
	args.Add(c.command.options...)
	var err error
	for i := 0; i < len(items) && err == nil; i++ {
		err = c.add(args, items[i])
	}
	return c.command.draft(c.handle, name, args.List()).Check(err)
}

func (c sketchCall[T, R]) one(name string, item T) client.Op[R] {
	return handle.Op(c.draft(name, handle.NewArgs(3), item), reply.Only(c.decode))
}

const (
	sketchItems  = 1000 // in one command
	sketchChunks = 8    // in one round trip
)

// many is a whole call of the public API.
func (c sketchCall[T, R]) many(ctx context.Context, name string, items []T) ([]R, error) {
	return handle.Call(ctx, c.handle, name, func(ctx context.Context) ([]R, error) { return c.send(ctx, name, items) })
}

func (c sketchCall[T, R]) send(ctx context.Context, name string, items []T) ([]R, error) {
	if err := handle.Of(c.handle).Err(); err != nil {
		return nil, err
	}
	op := func(chunk []T) client.Op[[]R] {
		args := handle.NewBulkArgs(len(c.command.options) + len(chunk))
		return handle.Op(c.draft(name, args, chunk...), func(r any) ([]R, error) {
			if _, err := reply.Tuple(r, len(chunk)); err != nil {
				return nil, err
			}
			return reply.Slice(c.decode)(r)
		})
	}
	results := make([]R, 0, len(items))
	ops := handle.Map(slices.Chunk(items, sketchItems), op)
	err := handle.RunAll(ctx, c.handle, sketchChunks, ops, func(part []R) { results = append(results, part...) })
	return handle.ZeroOnError(results, err)
}

// addCounted appends an item and its count, which must be from least to most.
func addCounted[T any](add handle.Appender[T], least, most int64) handle.Appender[Counted[T]] {
	return func(args *handle.Args, c Counted[T]) error {
		if c.Count < least || c.Count > most {
			return engine.Invalid("an increment must be from %d to %d", least, most)
		}
		err := add(args, c.Item)
		args.AddInt(c.Count)
		return err
	}
}
