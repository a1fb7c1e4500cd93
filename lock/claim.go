package lock

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/binding"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// claim is one caller's bid for a lock or a permit, from its first attempt to its release.
// It knows what the scripts take and answer; leases and waiting do not.
type claim struct {
	locker  *Locker
	op      string
	key     string
	token   string
	permits int       // among how many holders it may be, or exclusive
	keys    [4]string // the lock, its queue, the last fence, and this claim's record

	won        *Lease      // nil until it has one
	known      bool        // the server may know the token
	unanswered bool        // an attempt may still arrive
	releasing  atomic.Bool // a release went unanswered
}

const queueRole = "lock-queue"

func (l *Locker) newClaim(op, name, token string, permits int) *claim {
	key := l.client.Prefix() + name
	keys := [...]string{key, slot.Helper(key, queueRole), slot.Helper(key, "lock-fence"), slot.Helper(key, "lock-done-"+token)}
	return &claim{locker: l, op: op, key: key, token: token, permits: permits, keys: keys}
}

// answer is the server's reply to an attempt.
type answer struct {
	fence   int64         // 0 if it was refused
	known   bool          // the token was in the queue, or a holder
	retryIn time.Duration // until a holder or the first waiter expires; negative for never
	head    string        // the token whose turn it is, if there is room
	key     string        // as the server got it, after any hook; only in a refusal
}

func decodeAnswer(r any) (answer, error) {
	if fence, ok := r.(int64); ok {
		return answer{fence: fence}, nil
	}
	parts, err := reply.Tuple(r, 5)
	if err != nil {
		return answer{}, err
	}
	numbers, err := reply.Slice(reply.Int)(parts[:3])
	if err != nil {
		return answer{}, err
	}
	head, _ := parts[3].(string)
	key, _ := parts[4].(string)
	retryIn := time.Duration(numbers[2]) * time.Millisecond
	return answer{fence: numbers[0], known: numbers[1] == 1, retryIn: retryIn, head: head, key: key}, nil
}

// attempt asks for the lock once, and with queue joins or stays in its queue. It
// also takes the token stray out of that. After an error, call withdraw.
func (c *claim) attempt(ctx context.Context, queue bool, stray string) (*Lease, answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, answer{}, err
	}
	done, err := c.locker.takeTurn(ctx, c.key)
	if err != nil {
		return nil, answer{}, err
	}
	defer done()

	ttl := c.locker.options.firstTTL()
	args := append(make([]any, 0, 4), c.token, binding.Millis(ttl))
	if queue {
		args = append(args, 1)
	}
	if stray != "" {
		args = append(args, stray)
	}
	r := acquireScript.request(c.op, engine.Once, c.keys[:], args...)
	// The lease counts from before the request. If the reply has used up half of
	// it, asking again starts it anew.
	for try := 0; ; try++ {
		sent := time.Now()
		a, err := c.ask(ctx, r)
		took := time.Since(sent)
		c.known = c.known || c.unanswered || a.fence > 0 || queue && err == nil
		switch {
		case err != nil || a.fence == 0:
			return nil, a, err
		case ctx.Err() != nil:
			return nil, a, ctx.Err()
		case took < ttl/2 || try > 0 && took < trusted(ttl):
			return newLease(ctx, c, a.fence, sent), a, nil
		case try == 2:
			return nil, a, tooSlow(took, ttl)
		}
	}
}

func (c *claim) ask(ctx context.Context, r *engine.Request) (a answer, err error) {
	l := c.locker
	var unanswered bool
	if l.options.Replicas == 0 {
		a, unanswered, err = send(ctx, l.unobserved, r, decodeAnswer, l.options.patience())
		c.unanswered = c.unanswered || unanswered
		return a, err
	}
	err = l.replicated(ctx, r, func(pinned *engine.Client, r *engine.Request) (wrote bool, err error) {
		a, unanswered, err = engine.NewOp(pinned, r, decodeAnswer).Trace(ctx)
		c.unanswered = c.unanswered || unanswered
		c.known = c.known || a.fence > 0
		return a.fence > 0, err
	})
	return a, err
}

// heldBy reports whether token holds c's key, as the hooks edit that under ctx.
func (c *claim) heldBy(ctx context.Context, token string) (bool, error) {
	l := c.locker
	r := holdsScript.Request(c.op, engine.Read, c.keys[:1], token)
	held, _, err := send(ctx, l.unobserved.WithDispatcher(nil), r, reply.Bool, l.options.patience())
	return held, err
}

// renewal makes the hold last for at least ttl, and answers whether c still has it.
// It names no helper key, so that it works while the slot migrates.
func (c *claim) renewal(ttl time.Duration) *engine.Request {
	return renewScript.request(extendOp, engine.Guarded, c.keys[:1], c.token, binding.Millis(ttl))
}

// renew sends a renewal by itself.
func (c *claim) renew(ctx context.Context, op string, ttl time.Duration) (held bool, err error) {
	l := c.locker
	r := c.renewal(ttl)
	r.Name = op
	if l.options.Replicas == 0 {
		return engine.NewOp(l.direct, r, reply.Bool).Send(ctx)
	}
	err = l.replicated(ctx, r, func(pinned *engine.Client, r *engine.Request) (wrote bool, err error) {
		held, err = engine.NewOp(pinned, r, reply.Bool).Send(ctx)
		return held, err
	})
	return held, err
}

// release gives up the hold or the place in the queue. The hold stays for keep, if that
// is positive. It goes on when ctx ends, and after the client is closed.
//
// held is false if c was surely no holder. A release that is resent finds the work of its
// first attempt, and cannot tell that from a loss, so then the lease's timer is the judge.
func (c *claim) release(ctx context.Context, keep time.Duration, successor *waiter) (held bool, err error) {
	l := c.locker
	ctx = context.WithoutCancel(ctx)
	if l.client.Conn().ReadTimeout <= 0 { // nothing else would end it
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.options.patience())
		defer cancel()
	}
	via := l.unobserved
	if via.Conn().Usable(ctx) != nil {
		via = via.PastClose()
	}

	sent := time.Now()
	outcome, unanswered, err := send(ctx, via, c.releaseRequest(keep, successor), reply.Int, l.options.patience())
	switch {
	case outcome > 1:
		l.room.handOver(successor, grant{fence: outcome, sent: sent})
	case successor != nil: // its turn may have come all the same
		successor.wake()
	}
	if unanswered {
		c.releasing.Store(true)
	}
	return outcome > 0 || c.releasing.Load(), err
}

func (c *claim) releaseRequest(keep time.Duration, successor *waiter) *engine.Request {
	keys, args := c.keys[:2], []any{c.token}
	switch {
	case keep > 0:
		args = append(args, binding.Millis(keep))
	case successor != nil:
		keys = c.keys[:3]
		args = append(args, 0, successor.token, binding.Millis(successor.ttl))
	}
	if c.unanswered {
		keys = c.keys[:]
	}
	r := releaseScript.request("lock.Unlock", engine.Once, keys, args...)
	r.FollowUp = withoutHelpers
	return r
}

// withoutHelpers releases while the slot migrates, and its keys cannot be named
// together. It leaves no record, and waiters find out by their timers.
func withoutHelpers(r *engine.Request, _ any, err error) *engine.Request {
	if err == nil || !redis.IsTryAgainError(err) {
		return nil
	}
	return r.Script.Request(r.Name, r.Effect, []string{r.Key}, r.Args...)
}

// overtime is for how long a release may keep its caller after the context has ended.
const overtime = 250 * time.Millisecond

// withdraw undoes whatever the attempts of a failed acquire have done, or will do
// if one is still on its way. If the server is slow, it finishes in the background.
func (c *claim) withdraw(ctx context.Context) {
	if !c.known {
		return
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		// If this fails too, the hold and the place in the queue expire.
		_ = engine.Recovering(func() error {
			done, err := c.locker.takeTurn(context.WithoutCancel(ctx), c.key)
			if err != nil {
				return err
			}
			defer done()
			_, err = c.release(ctx, 0, nil)
			return err
		})
	}()
	select {
	case <-finished:
	case <-time.After(overtime):
	}
}
