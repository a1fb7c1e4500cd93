package lock

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

var (
	//go:embed queue.lua
	queueLua string
	//go:embed acquire.lua
	acquireLua string
	//go:embed release.lua
	releaseLua string
	//go:embed renew.lua
	renewLua string
	//go:embed inspect.lua
	inspectLua string

	acquireScript = engine.NewScript(queueLua, acquireLua)
	releaseScript = engine.NewScript(queueLua, releaseLua)
	renewScript   = engine.NewScript(renewLua)
	inspectScript = engine.NewScript(inspectLua)
)

// claim is one caller's bid for a lock, from its first attempt to its release. It
// is all that speaks to the server; leases and waiting do not know the scripts.
type claim struct {
	locker  *Locker
	op      string
	key     string
	token   string
	keys    []string // the lock, its queue, this claim's record, and the last fence
	touched bool     // the server may know the token, now or when a late attempt arrives
}

const queueRole = "lock-queue"

func (c *claim) allKeys() []string {
	if c.keys == nil {
		c.keys = []string{c.key, slot.Helper(c.key, queueRole), slot.Helper(c.key, "lock-done-"+c.token), slot.Helper(c.key, "lock-fence")}
	}
	return c.keys
}

// refusal is the answer to an attempt that did not get the lock.
type refusal struct {
	retryIn time.Duration // until the holder or the first waiter expires
	head    string        // the token whose turn it is, if the lock is free
}

type answer struct {
	fence int64 // 0 if refused
	refusal
}

func decodeAnswer(r any) (answer, error) {
	if fence, ok := r.(int64); ok {
		return answer{fence: fence}, nil
	}
	pair, err := reply.Tuple(r, 2)
	if err != nil {
		return answer{}, err
	}
	ms, err := reply.Int(pair[0])
	head, _ := pair[1].(string)
	return answer{refusal: refusal{time.Duration(ms) * time.Millisecond, head}}, err
}

// errNoTurn says nothing about the lock, so for TryLock it is not ErrNotAcquired.
var errNoTurn = errors.New("all connections for acquiring were busy")

// acquiring leaves connections for renewals, even while all that blocks has its half of the pool.
var acquiring = &engine.Budget{Share: func(poolSize int) int { return (poolSize - 1) / 2 }}

// attempt asks for the lock once, and with queue joins or stays in its queue. It
// also takes the token stray out of that. After an error, call withdraw.
func (c *claim) attempt(ctx context.Context, queue bool, stray string) (*Lease, refusal, error) {
	l := c.locker
	if err := ctx.Err(); err != nil {
		return nil, refusal{}, err
	}
	release, err := acquiring.Take(ctx, l.client.Conn(), c.key)
	if err != nil {
		return nil, refusal{}, fmt.Errorf("%w: %w", errNoTurn, err)
	}
	defer release()

	ttl := l.options.TTL
	if l.options.MaxHold > 0 {
		ttl = min(ttl, l.options.MaxHold)
	}
	r := acquireScript.Request(c.op, engine.Guarded, c.allKeys(), c.token, binding.Millis(ttl), queue, stray)
	// The lease counts from before the request. If the reply has used up half of
	// it, asking again starts it anew.
	for try := 0; ; try++ {
		sent := time.Now()
		a, written, err := replicated(ctx, l, r, decodeAnswer, func(a answer) bool { return a.fence > 0 })
		c.touched = c.touched || written || queue && err == nil
		switch took := time.Since(sent); {
		case err != nil || a.fence == 0:
			return nil, a.refusal, err
		case ctx.Err() != nil:
			return nil, refusal{}, ctx.Err()
		case took < ttl/2 || try > 0 && took < trusted(ttl):
			return newLease(ctx, c, a.fence, sent, ttl), refusal{}, nil
		case try == 2:
			return nil, refusal{}, fmt.Errorf("%w: the server took %v to answer, and the lease is %v", ErrLost, took, ttl)
		}
	}
}

// renew makes the lock last for at least ttl, and reports whether c still has it.
// It names no helper key, so that it works while the slot migrates.
func (c *claim) renew(ctx context.Context, ttl time.Duration) (bool, error) {
	r := renewScript.Request("lock.Extend", engine.Guarded, []string{c.key}, c.token, binding.Millis(ttl))
	held, _, err := replicated(ctx, c.locker, r, reply.Bool, func(held bool) bool { return held })
	return held, err
}

// replicated runs r and, if it wrote, waits for the replicas. WAIT counts only the
// writes of its own connection. written says that some attempt wrote, or still may.
func replicated[T any](
	ctx context.Context, l *Locker, r *engine.Request, decode func(any) (T, error), wrote func(T) bool,
) (result T, written bool, err error) {
	send := func(c *engine.Client, r *engine.Request) (err error) {
		var unanswered bool
		result, unanswered, err = engine.NewOp(c, r, decode).Trace(ctx)
		written = written || unanswered || err == nil && wrote(result)
		return err
	}
	if l.options.Replicas == 0 {
		err = send(l.client, r)
		return result, written, err
	}
	patience := l.options.TTL / 3
	if timeout := l.client.Conn().ReadTimeout; timeout > 0 {
		patience = min(patience, timeout/2)
	}
	wait := &engine.Request{Name: r.Name, Key: r.Key, Effect: engine.Read, Command: "wait", Args: []any{l.options.Replicas, binding.Millis(patience)}}
	wait.KeysInArgs, wait.Fresh = true, true
	err = engine.Pin(ctx, l.client, r, func(pinned *engine.Client, r *engine.Request) error {
		if err := send(pinned, r); err != nil || !wrote(result) {
			return err
		}
		n, err := engine.NewOp(pinned, wait, reply.Int).Send(ctx)
		if err == nil && n < int64(l.options.Replicas) {
			err = fmt.Errorf("%w: %d of %d within %v", ErrNotReplicated, n, l.options.Replicas, patience)
		}
		return err
	})
	return result, written, err
}

// release gives up the lock or the place in its queue, and reports whether c had
// the lock. The key stays for keep, if that is positive. It goes on when ctx ends.
func (c *claim) release(ctx context.Context, keep time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(c.locker.options.TTL, time.Second))
	defer cancel()
	r := releaseScript.Request("lock.Unlock", engine.Guarded, c.allKeys()[:3], c.token, binding.Millis(max(keep, 0)), channelPrefix)
	r.FollowUp = withoutHelpers
	return engine.NewOp(c.locker.client, r, reply.Bool).Send(ctx)
}

// withoutHelpers releases while the slot migrates, and its keys cannot be named
// together. It leaves no record, and waiters find out by their timers.
func withoutHelpers(r *engine.Request, _ any, err error) *engine.Request {
	if !redis.IsTryAgainError(err) {
		return nil
	}
	return r.Script.Request(r.Name, engine.Once, []string{r.Key}, r.Args...)
}

// withdraw undoes whatever the attempts of a failed acquire have done, or will do
// if one is still on its way. If the server is slow, it finishes in the background.
func (c *claim) withdraw(ctx context.Context) {
	const patience = 250 * time.Millisecond
	if !c.touched {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		release, _ := acquiring.Take(context.WithoutCancel(ctx), c.locker.client.Conn(), c.key) // it cannot fail
		defer release()
		// If this fails too, the lock and the place in the queue expire.
		_, _ = c.release(ctx, 0)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func (c *claim) inspectOp(invalid error) client.Op[State] {
	r := inspectScript.Request(c.op, engine.Read, []string{c.key, slot.Helper(c.key, queueRole)})
	r.Check(invalid)
	return client.Op[State](engine.NewOp(c.locker.client, r, func(r any) (s State, err error) {
		pair, err := reply.Tuple(r, 2)
		if err != nil {
			return s, err
		}
		if s.TTL, err = binding.DecodeTTL(pair[0]); err != nil && !errors.Is(err, client.ErrNotFound) {
			return s, err
		}
		s.Held = err == nil
		s.Waiters, err = reply.Int(pair[1])
		return s, err
	}))
}
