package client

import (
	"context"
	"errors"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/convert"
	"github.com/rediskit/rediskit/internal/engine"
)

// Script is your own Lua, with a result of type T. It is sent by digest, and as
// source where the server does not have it. A batch cannot wait to learn that, so it sends
// the source where the order depends on it, and an atomic batch sends the source with every use. Make one
// for the life of the program; it is safe for concurrent use.
//
// Redis does not undo a script that fails halfway, so check before you write. Do not
// start an error of your own with MOVED, ASK or READONLY: on Cluster, go-redis takes
// it for a redirect and runs the script again.
type Script[T any] struct {
	script *engine.Script
	effect engine.Effect
	decode func(reply any) (T, error)

	args    []string // from WithArgs
	argsErr error
}

// NewScript returns a script that runs at most once for each call. read converts
// its reply, and is usually a method of go-redis, such as (*redis.Cmd).Int64 or
// (*redis.Cmd).StringSlice. For a nil reply these give [ErrNotFound].
func NewScript[T any](source string, read func(*redis.Cmd) (T, error)) *Script[T] {
	return &Script[T]{script: engine.NewVerbatimScript(source), decode: func(reply any) (T, error) {
		if reply == nil {
			return read(redis.NewCmdResult(nil, ErrNotFound))
		}
		return read(redis.NewCmdResult(reply, nil))
	}}
}

// Idempotent returns a copy that is sent again when its connection is cut. Use it
// only if a second run changes neither the data nor the result.
func (s Script[T]) Idempotent() *Script[T] {
	s.effect = engine.Idempotent
	return &s
}

// WithArgs returns a copy whose ARGV starts with args, after any that s has:
//
//	left, err := take.WithArgs(3, 0.5, true).Run(ctx, c, []string{"stock"})
//
// Each is written as go-redis writes it, so a time.Duration is nanoseconds, and a named type
// by the rules of package codec. Anything else, such as nil, a struct or a []string, makes Run
// ErrInvalid.
func (s Script[T]) WithArgs(args ...any) *Script[T] {
	s.args = slices.Grow(slices.Clip(s.args), len(args))
	for _, arg := range args {
		text, err := encodeArg(arg)
		s.args = append(s.args, text)
		if err != nil && s.argsErr == nil {
			s.argsErr = engine.Invalid("ARGV[%d], a %T: %w", len(s.args), arg, err)
		}
	}
	return &s
}

var errNoText = errors.New("it has no single form as text, so encode it first")

func encodeArg(arg any) (string, error) {
	form := convert.Identity // which refuses what would become JSON
	switch arg.(type) {
	case nil:
		return "", errNoText
	case time.Time, *time.Time, net.IP:
		form = convert.Value
	}
	converter, err := convert.For(reflect.TypeOf(arg), form)
	if err != nil {
		return "", errNoText
	}
	addressable := reflect.New(reflect.TypeOf(arg)).Elem()
	addressable.Set(reflect.ValueOf(arg))
	return converter.Encode(addressable)
}

// Run calls the script with the key names, under c's prefix, as KEYS and args as
// ARGV. Keys in different slots or shards are [ErrCrossSlot].
func (s *Script[T]) Run(ctx context.Context, c *Client, names []string, args ...string) (T, error) {
	return s.Op(c, names, args...).Run(ctx)
}

// Op is the Op of Run.
func (s *Script[T]) Op(c *Client, names []string, args ...string) Op[T] {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = c.Key(name)
	}
	r := s.script.Request("Script", s.effect, keys)
	r.Foreign = true
	r.Opaque = len(keys) == 0
	for _, key := range r.Others {
		if !c.engine().Conn().Together(r.Key, key) {
			r.Check(engine.ErrKeysApart)
		}
	}
	r.Check(s.argsErr)
	r.Args = make([]any, 0, len(s.args)+len(args))
	for _, arg := range s.args {
		r.Args = append(r.Args, arg)
	}
	for _, arg := range args {
		r.Args = append(r.Args, arg)
	}
	return newOp(c.engine(), r, s.decode)
}
