package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// This file is the seam with go-redis. A read goes out as go-redis's own command, so that
// its cache, its retries and its failover apply. Only what must not be repeated is wrapped.

// mustWrap reports whether go-redis must leave the retries of r to the engine.
func (r *Request) mustWrap() bool { return r.Effect != Read || r.Fresh }

// MayCache reports whether go-redis's client-side cache may answer r, if it is sent by itself.
func (c *Conn) MayCache(r *Request) bool { return c.caches && !r.mustWrap() && r.Script == nil }

// command makes the go-redis command for one attempt.
func (r *Request) command(ctx context.Context, words []any) redis.Cmder {
	if r.Reader != nil {
		return r.Reader(ctx, words)
	}
	return redis.NewCmd(ctx, words...)
}

// unrepeatable wraps a command so that go-redis does not send it again when its reply is
// lost, nor answer it from the cache. Redirects are still followed.
type unrepeatable struct {
	redis.Cmder
	handled bool // go-redis has given it a reply or an error
	val     any  // redismock puts its reply in the field of this name, by reflection

	// In a Cluster pipeline, go-redis sends a command on by itself after MOVED or a busy
	// pool, and keeps that first error if the reply is then lost: a write that ran would
	// seem not to have. There such an error is kept aside, and counts only if nothing follows.
	redirectable bool
	notRun       error
}

func (*unrepeatable) NoRetry() bool { return true }

// Err shows hooks an error that is kept aside.
func (u *unrepeatable) Err() error { return cmp.Or(u.Cmder.Err(), u.notRun) }

// SetErr is called by go-redis after each reply, also a good one.
func (u *unrepeatable) SetErr(err error) {
	u.handled = true
	u.notRun = nil
	if err != nil && u.redirectable && (kindOf(err, false) == notRun || redis.IsExecAbortError(err)) {
		u.notRun, err = err, nil
	}
	u.Cmder.SetErr(err)
}

var errUnanswered = errors.New("go-redis gave neither a reply nor an error")

// outcome reads a command after go-redis has had it. stopped is the error of a hook that
// may have kept it from running.
func outcome(cmd redis.Cmder, typed bool, stopped error) (any, error) {
	err := cmd.Err() // an automatic pipeline waits here
	u, wrapped := cmd.(*unrepeatable)
	cmd = unwrapped(cmd)
	if wrapped {
		if u.val != nil && typed { // a mock's reply cannot reach the typed command
			return nil, errUnanswered
		}
		if u.val != nil {
			return u.val, err
		}
		if u.notRun != nil {
			cmd.SetErr(err)
		}
		if err == nil && !u.handled && !hasValue(cmd) {
			err = cmp.Or(stopped, errUnanswered)
		}
	} else if err == nil && stopped != nil && !hasValue(cmd) {
		err = stopped
	}
	switch {
	case err == redis.Nil || err != nil && errors.Is(err, redis.Nil): //nolint:errorlint // misses are a hot path; a hook may wrap them
		return nil, nil
	case err != nil:
		return nil, err
	case typed:
		return cmd, nil
	}
	return cmd.(*redis.Cmd).Val(), nil
}

// unwrapped returns go-redis's own command within cmd.
func unwrapped(cmd redis.Cmder) redis.Cmder {
	if u, ok := cmd.(*unrepeatable); ok {
		cmd = u.Cmder
	}
	if w, ok := cmd.(*witnessed); ok {
		cmd = w.Cmder
	}
	return cmd
}

// hasValue reports whether cmd has certainly been answered.
func hasValue(cmd redis.Cmder) bool {
	switch cmd := cmd.(type) {
	case *redis.Cmd:
		return cmd.Val() != nil
	case *redis.StringCmd:
		return cmd.Val() != ""
	case *redis.StringSliceCmd:
		return cmd.Val() != nil
	case *redis.MapStringStringCmd:
		return cmd.Val() != nil
	case *redis.ZSliceCmd:
		return cmd.Val() != nil
	}
	return false
}
