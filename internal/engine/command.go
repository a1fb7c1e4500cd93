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
		return typedOnce{r.Cmd(ctx, args)}
	}
	return once{redis.NewCmd(ctx, args...)}
}

// go-redis sends a command again when its reply is lost. These wrappers turn
// that off and leave its handling of redirects on. The first needs no allocation.
type (
	once      struct{ *redis.Cmd }
	typedOnce struct{ redis.Cmder }
)

func (once) NoRetry() bool      { return true }
func (typedOnce) NoRetry() bool { return true }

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
	generic, ok := cmd.(once)
	switch {
	case !ok:
		return cmd.(typedOnce).Cmder, stopped
	case generic.Val() == nil && !missing:
		return nil, cmp.Or(stopped, errUnanswered)
	}
	return generic.Val(), nil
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
