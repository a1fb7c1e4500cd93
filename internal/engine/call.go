package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Call is one execution of a request: its outcome, and what its earlier
// attempts have shown.
type Call struct {
	*Request
	Reply any
	Err   error
	// Done, if set, must have room for one value, and gets it as soon as the outcome
	// is final. The executor does not touch the call after that.
	Done chan struct{}

	merged bool // the last attempt shared its command
	single bool // it must not be merged again
	inline bool // its script must be sent as source
	unsure bool // an attempt may have written
}

// Do sends r by itself, with retries. Its results are those of a Call.
func (c *Conn) Do(ctx context.Context, r *Request) (any, error) {
	call := Call{Request: r}
	c.do(ctx, &call)
	return call.Reply, call.Err
}

func (c *Conn) do(ctx context.Context, call *Call) {
	if call.Err = c.Usable(ctx); call.Err != nil {
		return
	}
	if call.Reply, call.Err = c.send(ctx, call.command(ctx, call.Args), call.Effect); call.Err != nil {
		failed := *call                                     // only a call that fails is moved to the heap
		_ = (&Runner{Conn: c}).retry(ctx, []*Call{&failed}) // the call holds the error
		*call = failed
	}
}

// send makes one attempt at one command.
func (c *Conn) send(ctx context.Context, cmd redis.Cmder, effect Effect) (any, error) {
	// An AutoPipeliner would put a write in a cluster pipeline, without the care that
	// execute takes there.
	if c.Topology == Hidden && effect != Read {
		cmds := []redis.Cmder{cmd}
		stopped := c.execute(ctx, c.Redis.Pipeline(), cmds)
		return outcome(cmds[0], stopped)
	}
	// The command holds the error, also where Process returns before it has run.
	_ = c.Redis.Process(ctx, cmd)
	return outcome(cmd, nil)
}

// A remedy is what can be done for a call after an attempt.
type remedy uint8

const (
	none  remedy = iota // its outcome is final
	now                 // it did not run, and was changed so that it can
	later               // it may be sent again after a pause
)

// diagnose examines the last attempt, and prepares the call for the next.
func (c *Call) diagnose() remedy {
	if c.Err == nil {
		return none
	}
	if c.merged && refusedAsMerged(c.Err) {
		c.single = true
		return now
	}
	if c.Script != nil && !c.inline && scriptMissing(c.Err) {
		c.inline = true
		return now
	}
	if c.Script != nil && c.Script.instead != nil {
		if r := c.Script.instead(c.Request, c.Err); r != nil {
			c.Request = r
			return now
		}
	}
	f := c.fate()
	c.unsure = c.unsure || c.Effect != Read && (f == lost || f == obscured)
	if f == refused || f == lost && c.Effect != Once {
		return later
	}
	return none
}

func (c *Call) fate() fate {
	return fateOf(c.Err, c.Opaque || c.Script != nil && c.Script.user)
}

// conclude makes the outcome of the last attempt final.
func (c *Call) conclude(ctx context.Context) {
	if c.Err != nil {
		if err := ctx.Err(); err != nil && !errors.Is(c.Err, err) && c.fate() != rejected {
			c.Err = fmt.Errorf("%w: %w", err, c.Err)
		}
		if c.unsure {
			c.Err = Unknown(c.Err)
		}
	}
	if c.Done != nil {
		c.Done <- struct{}{}
	}
}

// Unknown marks cause as having hidden the outcome of a write.
func Unknown(cause error) error {
	return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause)
}

// scriptMissing matches by text, because Valkey and Kvrocks word it their own way.
func scriptMissing(err error) bool {
	return redis.HasErrorPrefix(err, "NOSCRIPT No matching script")
}

// refusedAsMerged reports whether the members of a merged command may fare
// better one by one.
func refusedAsMerged(err error) bool {
	return redis.IsPermissionError(err) || redis.IsTryAgainError(err) || Says(err, "CROSSSLOT") || unknownCommand(err)
}
