package lock

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// Rate is how often a [Limiter] lets something happen.
type Rate struct {
	// Count requests are allowed in each Per, in the long run. Per is at least 1 ms.
	Count int
	Per   time.Duration
	// Burst is how many are allowed at once after a quiet time. The default is Count.
	Burst int
}

const (
	// maxRequests keeps every count exact in Lua's numbers.
	maxRequests = 1e12
	maxRefill   = 100 * 365 * 24 * time.Hour
)

// interval returns the microseconds in which one request of the burst comes back.
func (r Rate) interval() float64 {
	return float64(r.Per) / float64(time.Microsecond) / float64(r.Count)
}

func (r Rate) check() error {
	switch {
	case r.Count < 1 || r.Burst < 1 || float64(max(r.Count, r.Burst)) > maxRequests:
		return engine.Invalid("Count is %d and Burst %d, and both must be from 1 to %g; a Burst of 0 means Count", r.Count, r.Burst, maxRequests)
	case r.Per < time.Millisecond:
		return engine.Invalid("Per is %v, and must be at least 1ms; it is a time.Duration, such as time.Minute", r.Per)
	case r.interval()*float64(r.Burst) > float64(maxRefill.Microseconds()):
		return engine.Invalid("a Burst of %d would take more than 100 years to come back", r.Burst)
	}
	return nil
}

// Limiter limits the rate of requests for each name, across processes and on the server's
// clock. A name has one key, which expires when its whole burst is back. It is safe for
// concurrent use.
//
// A request is counted at most once: if its reply is lost, it gives client.ErrUnknownOutcome.
type Limiter struct {
	client  *engine.Client
	rate    Rate
	invalid error
}

// NewLimiter returns a Limiter. It does no I/O; a bad rate makes every call client.ErrInvalid.
// If c comes from pipeline.Auto, concurrent calls share round trips and scripts.
func NewLimiter(c *client.Client, rate Rate) *Limiter {
	rate.Burst = cmp.Or(rate.Burst, rate.Count)
	return &Limiter{client: (*engine.Client)(c), rate: rate, invalid: rate.check()}
}

// Decision is a Limiter's answer.
type Decision struct {
	// Allowed says that the requests were counted, and may go ahead. Refused ones are not counted.
	Allowed bool
	// Remaining is how many more would be allowed right now.
	Remaining int
	// RetryAfter is how long until the same call would be allowed, if nobody else came. It is 0 if Allowed.
	RetryAfter time.Duration
}

// Allow counts one request for name, if the rate allows it now. A refusal is no error.
func (l *Limiter) Allow(ctx context.Context, name string) (Decision, error) {
	return l.AllowOp(name).Run(ctx)
}

// AllowOp returns Allow as an operation, for a batch.
func (l *Limiter) AllowOp(name string) client.Op[Decision] {
	return client.Op[Decision](l.count("lock.Allow", name, 1, 0))
}

// AllowN counts n requests for name, all or none. An n of 0 counts nothing, and reports what
// remains. An n that is negative or above the burst is client.ErrInvalid.
func (l *Limiter) AllowN(ctx context.Context, name string, n int) (Decision, error) {
	return l.AllowNOp(name, n).Run(ctx)
}

// AllowNOp returns AllowN as an operation, for a batch.
func (l *Limiter) AllowNOp(name string, n int) client.Op[Decision] {
	return client.Op[Decision](l.count("lock.AllowN", name, n, 0))
}

// bookAhead is how long before its turn a waiter is counted. Booking spares waiters a race
// for each turn; its bound keeps those that give up from leaving a long debt.
const bookAhead = time.Second

// Wait returns when one request for name is counted and may go ahead, or with the error of
// ctx. It books its turn up to a second ahead, but not past the deadline of ctx. A booked
// turn is not given back if ctx is cancelled.
func (l *Limiter) Wait(ctx context.Context, name string) error {
	const op = "lock.Wait"
	return l.client.Intercept(ctx, op, l.client.Prefix()+name, func(ctx context.Context) error {
		for {
			patience := bookAhead
			if deadline, ok := ctx.Deadline(); ok {
				patience = max(min(patience, time.Until(deadline)), 0)
			}
			d, err := l.count(op, name, 1, patience).Send(ctx)
			switch {
			case err != nil:
				return err
			case d.Allowed && d.RetryAfter == 0:
				return nil
			case d.Allowed:
				return engine.Sleep(ctx, d.RetryAfter)
			}
			// The jitter keeps many waiters from asking at one moment.
			if err := engine.Sleep(ctx, max(d.RetryAfter-bookAhead, 0)+bookAhead/4+rand.N(bookAhead/2)); err != nil {
				return err
			}
		}
	})
}

// count counts n requests if their turn comes within patience.
func (l *Limiter) count(op, name string, n int, patience time.Duration) engine.Op[Decision] {
	keys := []string{l.client.Prefix() + name}
	r := limitScript.request(op, engine.Once, keys, n, l.rate.Burst, l.rate.interval(), patience.Microseconds())
	r.Check(l.invalid)
	if n < 0 || n > l.rate.Burst {
		r.Check(engine.Invalid("n is %d, and must be from 0 to the burst of %d", n, l.rate.Burst))
	}
	return engine.NewOp(l.client, r, decodeDecision)
}

func decodeDecision(r any) (Decision, error) {
	numbers, err := reply.Slice(reply.Int)(r)
	if err != nil {
		return Decision{}, err
	}
	if len(numbers) != 3 {
		return Decision{}, reply.Unexpected(r)
	}
	return Decision{Allowed: numbers[0] == 1, Remaining: int(numbers[1]), RetryAfter: time.Duration(numbers[2]) * time.Microsecond}, nil
}
