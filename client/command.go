package client

import (
	"cmp"
	"context"
	"encoding"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Command makes an Op of any command that go-redis has a method for. build must call one
// method of r and return its result; it is called once, now, and sends nothing.
//
//	op := client.Command(c, func(r redis.Cmdable) *redis.IntCmd { return r.XLen(ctx, c.Key("log")) })
//
// The command is sent at most once for each run, and its keys get no prefix. Each run gives a
// command of its own as the result. A nil reply is [ErrNotFound].
func Command[C redis.Cmder](c *Client, build func(r redis.Cmdable) C) Op[C] {
	recorder := c.Redis().Pipeline()
	model := build(recorder)
	if reflect.ValueOf(&model).Elem().IsZero() {
		return newOp[C](c.engine(), &engine.Request{Name: "Command", Err: engine.Invalid("build returned nil")}, nil)
	}
	r := foreignRequest("Command ", model)
	if err := model.Err(); err != nil {
		r.Check(engine.Invalid("%w", err))
	}
	if _, clones := model.Clone().(C); !clones || recorder.Len() != 1 {
		r.Check(engine.Invalid("build must call one method of r, and return its result"))
	}
	if name := model.Name(); c.engine().Conn().Topology == engine.Cluster && (name == "dbsize" || name == "script") {
		r.Check(fmt.Errorf("%w: on Cluster this would reach one node only; use Client.Redis", ErrUnsupported))
	}
	r.Reader = func(context.Context, []any) redis.Cmder { return model.Clone() }
	return newOp(c.engine(), r, func(reply any) (C, error) {
		if reply != nil {
			return reply.(C), nil
		}
		missed := model.Clone()
		missed.SetErr(redis.Nil)
		return missed.(C), ErrNotFound
	})
}

// Raw is like [Command], for a command that you have made, such as redis.NewIntCmd(ctx,
// "incr", key). That command is also the result, so unlike other Ops it must not run twice
// at the same time.
func Raw[C redis.Cmder](c *Client, cmd C) Op[C] {
	r := foreignRequest("Raw ", cmd)
	original := slices.Clone(cmd.Args())
	r.Reader = func(context.Context, []any) redis.Cmder {
		copy(cmd.Args(), original) // a hook may have edited them
		cmd.SetErr(nil)
		return cmd
	}
	return newOp(c.engine(), r, func(any) (C, error) {
		if errors.Is(cmd.Err(), redis.Nil) {
			return cmd, ErrNotFound
		}
		return cmd, nil
	})
}

func foreignRequest(kind string, cmd redis.Cmder) *engine.Request {
	words := cmd.Args()
	r := &engine.Request{Name: kind + cmd.Name(), KeysInArgs: true, Alone: true, Opaque: true, Foreign: true}
	if len(words) == 0 {
		r.Check(engine.Invalid("the command is empty"))
		return r
	}
	r.Command, r.Args = cmd.Name(), slices.Clone(words[1:])
	if len(r.Args) > 0 {
		r.Key, _ = r.Args[0].(string) // a guess, for errors and interceptors
	}
	for i, word := range words {
		r.Err = cmp.Or(r.Err, checkWritable(i, word))
	}
	return r
}

// checkWritable finds what go-redis cannot write. It would notice only in mid-pipeline, and
// then fail the commands around it too.
func checkWritable(i int, arg any) error {
	switch arg := arg.(type) {
	case nil, string, []byte, net.IP, time.Time, *time.Time, time.Duration, *time.Duration:
		return nil
	case encoding.BinaryMarshaler:
		if _, err := arg.MarshalBinary(); err != nil {
			return engine.Invalid("argument %d: %w", i, err)
		}
		return nil
	}
	t := reflect.TypeOf(arg)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	scalar := t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
	if !scalar || t.PkgPath() != "" {
		return engine.Invalid("argument %d is a %T, which go-redis cannot write", i, arg)
	}
	return nil
}
