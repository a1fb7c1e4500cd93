package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// command makes the go-redis command for args, which are those of r or of a
// merge that r leads.
func (r *Request) command(ctx context.Context, args []any) redis.Cmder {
	if r.Cmd != nil {
		return &typedOnce{Cmder: r.Cmd(ctx, args)}
	}
	return once{redis.NewCmd(ctx, args...)}
}

// go-redis sends a command again when its reply is lost. These wrappers turn
// that off and leave its handling of redirects on. The first needs no allocation.
type (
	once      struct{ *redis.Cmd }
	typedOnce struct {
		redis.Cmder
		handled bool // its value cannot tell an empty reply from none
	}
)

func (once) NoRetry() bool       { return true }
func (*typedOnce) NoRetry() bool { return true }

// SetErr is called by go-redis after each reply, also a good one.
func (t *typedOnce) SetErr(err error) {
	t.handled = true
	t.Cmder.SetErr(err)
}

var errUnanswered = errors.New("go-redis gave neither a reply nor an error")

// outcome reads a command after go-redis has handled it. Where a hook stopped
// it, the command looks untouched; it then gets the error stopped.
func outcome(cmd redis.Cmder, stopped error) (any, error) {
	err := cmd.Err()
	if r, ok := cmd.(*redirectable); ok {
		if cmd = r.Cmder; r.refusal != nil {
			err = r.refusal
			cmd.SetErr(err)
		}
	}
	missing := err == redis.Nil //nolint:errorlint // go-redis never wraps it, and misses are a hot path
	if err != nil && !missing {
		return nil, err
	}
	switch cmd := cmd.(type) {
	case once:
		if reply := cmd.Val(); reply != nil || missing {
			return reply, nil
		}
	case *typedOnce:
		if cmd.handled {
			return cmd.Cmder, nil
		}
	}
	return nil, cmp.Or(stopped, errUnanswered)
}

// redirectable wraps a command for a cluster pipeline. go-redis sends such a command on
// by itself after MOVED or a busy pool, and does not replace that first error if the
// reply is then lost: a write that ran would look refused. So refusals are kept aside,
// and count only if nothing comes after them.
type redirectable struct {
	redis.Cmder
	refusal error
}

func (r *redirectable) SetErr(err error) {
	if r.refusal = nil; err != nil && (fateOf(err, false) == refused || redis.IsExecAbortError(err)) {
		r.refusal, err = err, nil
	}
	r.Cmder.SetErr(err)
}
