package cache

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/family"
	"github.com/rediskit/rediskit/internal/reply"
	"github.com/rediskit/rediskit/internal/slot"
)

// A claim is the token of one load, in a helper key beside the key that it loads. A caller
// shares a load only after it has seen that token there. That shows that no Invalidate has
// ended between the start of the load and its own.

// These are a stored format.
const (
	claimRole = "cache-claim"
	noRow     = "-" // in place of a token, for an id that has no row
)

const (
	// claimTTL is how long the claim of a dead process stands.
	claimTTL   = 3 * time.Second
	renewEvery = claimTTL / 3
	scriptIDs  = 200

	// The pause between looks at the claim of another process doubles from the first of these
	// to the second.
	firstPoll   = time.Millisecond
	longestPoll = 50 * time.Millisecond
)

var (
	//go:embed claim.lua
	claimLua string
	//go:embed settle.lua
	settleLua string
	//go:embed holder.lua
	holderLua string

	claimScript  = engine.NewScript(claimLua)
	settleScript = engine.NewScript(settleLua)
	holderScript = engine.NewScript(holderLua)
)

// withHelpers returns the keys of a group, each followed by its helper key.
func withHelpers(keys []string, group []int) []string {
	both := make([]string, 0, 2*len(group))
	for _, i := range group {
		both = append(both, keys[i], slot.Helper(keys[i], claimRole))
	}
	return both
}

// fresh keeps r from a Ring shard that stands in for another, whose rows no Invalidate would
// find once that one is back.
func fresh(r *engine.Request) *engine.Request {
	r.Fresh = true
	return r
}

// claim asks Redis about wants, sorts them into p, and starts the load of those that it wins.
func (l *lookup[K, V]) claim(ctx context.Context, wants []want[K], p *plan[K]) {
	var asked []want[K]
	for _, w := range wants {
		if err := l.scriptHealth.outage(ctx, w.key); err != nil {
			l.bypass(ctx, &w, err)
		}
		if w.unclaimed {
			p.unclaimed = append(p.unclaimed, w)
		} else {
			asked = append(asked, w)
		}
	}
	if len(asked) == 0 {
		return
	}

	// Other callers can see the token before its reply is here, so the load is listed first.
	own := l.loads.open()
	var won, doubtful []want[K]
	defer func() { l.startClaimed(ctx, own, won, doubtful) }()
	l.sendClaims(ctx, own.token, asked, func(w want[K], holder string, err error) {
		data, isValue := strings.CutPrefix(holder, "=")
		switch {
		case err != nil:
			if errors.Is(err, client.ErrUnknownOutcome) {
				doubtful = append(doubtful, w)
			}
			l.failed(ctx, l.scriptHealth, &w, err)
			p.unclaimed = append(p.unclaimed, w)
		case isValue:
			l.takeStored(ctx, w, data, p)
		case holder == own.token:
			won = append(won, w)
			p.shares = append(p.shares, share[K]{w, own})
		case holder != noRow:
			l.follow(w, holder, p)
		}
	})
}

func (l *lookup[K, V]) sendClaims(ctx context.Context, token string, wants []want[K], each func(w want[K], holder string, err error)) {
	keys := keysOf(wants)
	garbled := func(i int) string {
		if wants[i].garbled == nil {
			return ""
		}
		return "=" + *wants[i].garbled
	}
	defer l.scriptHealth.watch(keys...)()
	family.Spread{
		Keys:  keys,
		Limit: scriptIDs,
		Bytes: func(i int) int { return len(garbled(i)) },
		Request: func(group []int) *engine.Request {
			args := append(make([]any, 0, 2+len(group)), token, claimTTL.Milliseconds())
			for _, i := range group {
				args = append(args, garbled(i))
			}
			return fresh(claimScript.Request(l.name, engine.Once, withHelpers(keys, group), args...))
		},
		Result: func(group []int, r any, err error) {
			family.EachString(group, r, err, func(i int, holder string, err error) { each(wants[i], holder, err) })
		},
	}.Send(ctx, l.client)
}

func keysOf[K comparable](wants []want[K]) []string {
	keys := make([]string, len(wants))
	for i, w := range wants {
		keys[i] = w.key
	}
	return keys
}

// takeStored takes a value that was stored since the plain read.
func (l *lookup[K, V]) takeStored(ctx context.Context, w want[K], data string, p *plan[K]) {
	value, hit := l.examine(ctx, &w, data, nil)
	if hit {
		l.found[w.id] = value
	} else {
		p.again = append(p.again, w)
	}
}

// follow plans for a want whose key somebody else has claimed.
func (l *lookup[K, V]) follow(w want[K], token string, p *plan[K]) {
	if other := l.loads.byToken(token); other != nil {
		p.shares = append(p.shares, share[K]{w, other})
		return
	}
	p.rival, p.rivalAt = token, len(p.again)
	p.again = append(p.again, w)
}

// awaitRival waits until a claim of another process has left w's key. Of the callers that wait
// for one token, one polls, and the others wait for that one.
func (l *lookup[K, V]) awaitRival(ctx context.Context, w *want[K], token string) error {
	ended, first := l.loads.watch(token)
	if !first {
		return await(ctx, ended)
	}
	defer l.loads.unwatch(token)

	look := fresh(holderScript.Request(l.name, engine.Read, withHelpers([]string{w.key}, []int{0})))
	began := time.Now()
	for pause := firstPoll; time.Since(began)-claimTTL < l.options.LoadTimeout; pause = min(2*pause, longestPoll) {
		if err := await(ctx, time.After(pause)); err != nil {
			return err
		}
		answered := l.scriptHealth.watch(w.key)
		holder, err := engine.NewOp(l.client, look, reply.Text).Send(ctx)
		answered()
		if err != nil || holder != token {
			return nil // the next round meets the error again, if it lasts
		}
	}
	// Its load is over, or as good as dead. On miniredis, where no time passes, a claim never expires.
	if err := l.settle(ctx, token, []string{w.key}, releasing); err != nil {
		l.failed(ctx, l.scriptHealth, w, err)
	}
	return nil
}

// An action is what settle.lua does with one key.
type action struct {
	verb string
	ttl  time.Duration
	data string
}

func releasing(int) action { return action{verb: "release"} }

// settle acts on those of keys on which the claim of token still stands.
func (c *Cache[K, V]) settle(ctx context.Context, token string, keys []string, act func(i int) action) (failure error) {
	defer c.scriptHealth.watch(keys...)()
	family.Spread{
		Keys:  keys,
		Limit: scriptIDs,
		Bytes: func(i int) int { return len(act(i).data) },
		Request: func(group []int) *engine.Request {
			args := append(make([]any, 0, 1+3*len(group)), token)
			for _, i := range group {
				a := act(i)
				args = append(args, a.verb, a.ttl.Milliseconds(), a.data)
			}
			return fresh(settleScript.Request(loadName, engine.Guarded, withHelpers(keys, group), args...))
		},
		Result: func(_ []int, _ any, err error) { failure = engine.Graver(failure, err) },
	}.Send(ctx, c.client)
	return failure
}
