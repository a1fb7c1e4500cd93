package bloom

import (
	"context"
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

var errNoModule = fmt.Errorf("%w: it needs the RedisBloom module", client.ErrUnsupported)

// sketchErrors maps the words by which the scripts, the module and a server without it refuse.
var sketchErrors = map[string]error{
	"NOSKETCH":              ErrNoSketch,
	"key does not exist":    ErrNoSketch,
	"ERR not found":         ErrNoSketch,
	"Maximum expansions":    ErrFull, // of a growing Cuckoo filter that another client has made
	"NOMODULE":              errNoModule,
	"nknown command":        errNoModule,
	"Unknown Redis command": errNoModule,
}

var (
	sketchScript = engine.NewExpiringScript(luaFile("sketch.lua")).Failing(sketchErrors)
	cuckooScript = engine.NewScript(luaFile("cuckoo.lua")).Failing(sketchErrors)
)

// explainSketch does for the error of a bare command what the engine does for a script's.
func explainSketch(err error) error {
	if err == nil || errors.Is(err, client.ErrUnknownOutcome) {
		return err
	}
	for words, meaning := range sketchErrors {
		if engine.Says(err, words) {
			return meaning
		}
	}
	return err
}

// sketchType is a type of the module: its name in the reply of TYPE, and its INFO command.
type sketchType struct{ name, info any }

// sketchCommand is a command of the form "word key options… item…".
type sketchCommand struct {
	of      sketchType
	word    any
	options []any
	effect  engine.Effect
	merge   *engine.Merge // of calls for one item
	// needsScript says that the command by itself cannot tell a missing key from all else.
	needsScript bool
}

// A sketchDrafter drafts a command with what follows its key.
type sketchDrafter func(c *sketchCommand, h *client.Handle, name string, args []any) handle.Draft

// inScript is the drafter for an Op, whose errors nobody can explain afterwards.
func inScript(c *sketchCommand, h *client.Handle, name string, args []any) handle.Draft {
	if c == cuckooExists {
		return handle.Script(h, name, c.effect, cuckooScript, args...)
	}
	return handle.Script(h, name, c.effect, sketchScript, slices.Concat([]any{c.of.name, c.of.info, c.word}, args)...)
}

// bareIfAble is the drafter for a direct call, which must pass its error to explainSketch. It
// takes a script only to check the key, to apply an expiry, or to keep a read on the master.
func bareIfAble(c *sketchCommand, h *client.Handle, name string, args []any) handle.Draft {
	reads := c.effect == engine.Read
	expires := !reads && handle.Of(h).Expiry().Mode != engine.Plain
	if c.needsScript || expires || reads && handle.Client(h).Conn().ReplicaReads {
		return inScript(c, h, name, args)
	}
	return handle.Command(h, name, c.effect, c.word, args...)
}

// createSketchOp makes the Op of Create, which sends "word key args…".
func createSketchOp(h *client.Handle, name string, of sketchType, invalid error, word any, args ...any) client.Op[bool] {
	c := &sketchCommand{of: of, word: word, effect: engine.SameData}
	return handle.Op(inScript(c, h, name, args).Check(invalid), reply.Bool)
}

// callSketch is a direct call of an Op that bareIfAble has drafted.
func callSketch[R any](ctx context.Context, h *client.Handle, name string, op client.Op[R]) (R, error) {
	return handle.Call(ctx, h, name, func(ctx context.Context) (R, error) {
		result, err := handle.Send(ctx, op)
		return result, explainSketch(err)
	})
}

// sketchCall applies a command to items of type T, for each of which the server has a result.
type sketchCall[T, R any] struct {
	handle  *client.Handle
	name    string // of the call for one item
	command *sketchCommand
	add     handle.Appender[T]
	decode  func(element any) (R, error)
}

func (c sketchCall[T, R]) draft(drafter sketchDrafter, name string, args *handle.Args, items ...T) handle.Draft {
	args.Add(c.command.options...)
	var err error
	for i := 0; i < len(items) && err == nil; i++ {
		err = c.add(args, items[i])
	}
	return drafter(c.command, c.handle, name, args.List()).Check(err)
}

func (c sketchCall[T, R]) opBy(drafter sketchDrafter, item T) client.Op[R] {
	d := c.draft(drafter, c.name, handle.NewArgs(3), item)
	return handle.Op(d.Merging(c.command.merge), c.decodeOne)
}

func (c sketchCall[T, R]) decodeOne(r any) (R, error) { return c.decode(sole(r)) }

func (c sketchCall[T, R]) op(item T) client.Op[R] { return c.opBy(inScript, item) }

// one is a whole call of the public API.
func (c sketchCall[T, R]) one(ctx context.Context, item T) (R, error) {
	return callSketch(ctx, c.handle, c.name, c.opBy(bareIfAble, item))
}

const (
	sketchItems  = 1000 // in one command
	sketchChunks = 32   // in one round trip
)

// many is a whole call of the public API.
func (c sketchCall[T, R]) many(ctx context.Context, items []T) ([]R, error) {
	name := c.name + "Many"
	return handle.Call(ctx, c.handle, name, func(ctx context.Context) ([]R, error) { return c.send(ctx, name, items) })
}

func (c sketchCall[T, R]) send(ctx context.Context, name string, items []T) ([]R, error) {
	if err := handle.Of(c.handle).Err(); err != nil {
		return nil, err
	}
	op := func(chunk []T) client.Op[[]R] {
		args := handle.NewBulkArgs(len(c.command.options) + len(chunk))
		return handle.Op(c.draft(bareIfAble, name, args, chunk...), func(r any) ([]R, error) {
			if _, isArray := r.([]any); !isArray { // see cuckoo.lua
				r = []any{r}
			}
			if _, err := reply.Tuple(r, len(chunk)); err != nil {
				return nil, err
			}
			return reply.Slice(c.decode)(r)
		})
	}
	results := make([]R, 0, len(items))
	ops := handle.Map(slices.Chunk(items, sketchItems), op)
	err := handle.RunAll(ctx, c.handle, sketchChunks, ops, func(part []R) { results = append(results, part...) })
	return handle.ZeroOnError(results, explainSketch(err))
}

func errorOf[R any](_ R, err error) error { return err }

func checkIncrement(n, least, most int64) error {
	if n < least || n > most {
		return engine.Invalid("an increment must be from %d to %d", least, most)
	}
	return nil
}

// addCounted appends an item and its count, which must be from least to most.
func addCounted[T any](add handle.Appender[T], least, most int64) handle.Appender[Counted[T]] {
	return func(args *handle.Args, c Counted[T]) error {
		if err := checkIncrement(c.Count, least, most); err != nil {
			return err
		}
		err := add(args, c.Item)
		args.AddInt(c.Count)
		return err
	}
}
