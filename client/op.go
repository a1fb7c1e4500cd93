package client

import (
	"context"
	"encoding"
	"errors"
	"net"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Op is one operation that takes one round trip and gives a T. Making it does no
// I/O. Send it with its one method, Run(ctx) (T, error), or queue it in package
// pipeline. An operation with no result is an Op[struct{}].
//
// Bad input does not fail when the Op is made, but when it is run, and nothing
// is sent then. An Op takes at most 4000 arguments; the direct methods take any
// number.
type Op[T any] = engine.Op[T]

// Raw makes an Op of any go-redis command, such as redis.NewIntCmd(ctx, "incr",
// key). The command is sent at most once, its keys get no prefix, and it is its
// own result. A nil reply is [ErrNotFound]. Unlike other Ops, it must not run
// twice at the same time.
func Raw[C redis.Cmder](c *Client, cmd C) Op[C] {
	args := cmd.Args()
	r := &engine.Request{Name: "Raw " + cmd.Name(), Args: args, Alone: true, Opaque: true}
	if len(args) > 1 {
		r.Key, _ = args[1].(string) // a guess, and only for error messages
	}
	if err := checkArgs(args); err != nil {
		return engine.Failed[C](r.Name, r.Key, err)
	}
	r.Cmd = func(context.Context, []any) redis.Cmder {
		cmd.SetErr(nil)
		return cmd
	}
	return engine.NewOp(c.engine(), r, func(any) (C, error) {
		if errors.Is(cmd.Err(), redis.Nil) {
			return cmd, ErrNotFound
		}
		return cmd, nil
	})
}

// checkArgs finds what go-redis cannot write. It would notice only in
// mid-pipeline, and then fail the commands around it too.
func checkArgs(args []any) error {
	if len(args) == 0 {
		return engine.Invalid("the command is empty")
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case nil, string, []byte, net.IP, time.Time, *time.Time, time.Duration, *time.Duration:
		case encoding.BinaryMarshaler:
			if _, err := arg.MarshalBinary(); err != nil {
				return engine.Invalid("argument %d: %w", i, err)
			}
		default:
			t := reflect.TypeOf(arg)
			if t.Kind() == reflect.Pointer {
				t = t.Elem()
			}
			scalar := t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
			if !scalar || t.PkgPath() != "" {
				return engine.Invalid("argument %d is a %T, which go-redis cannot write", i, arg)
			}
		}
	}
	return nil
}
