package client

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Script is your own Lua, with a result of type T. It is sent by digest, and as
// source where the server does not have it. A batch cannot wait to learn that, so it sends
// the source with the first use on each node, and an atomic batch with every use. Make one
// for the life of the program; it is safe for concurrent use.
//
// Redis does not undo a script that fails halfway, so check before you write. Do not
// start an error of your own with MOVED, ASK or READONLY: on Cluster, go-redis takes
// it for a redirect and runs the script again.
type Script[T any] struct {
	script *engine.Script
	effect engine.Effect
	decode func(reply any) (T, error)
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
	r.Args = make([]any, len(args))
	for i, arg := range args {
		r.Args[i] = arg
	}
	return newOp(c.engine(), r, s.decode)
}
