package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/slot"
)

// One read timeout covers all replies of a pipeline, so a round trip is bounded.
const (
	MaxTripCalls = 1 << 14
	MaxTripBytes = 1 << 20
)

// Runner sends many calls in few round trips. It is not safe for concurrent use.
type Runner struct {
	Conn *Conn
	// Concurrent says that the calls come from different callers, so that they
	// have no order to keep.
	Concurrent bool

	Commands, RoundTrips int64 // what it has sent, retries included

	open map[kinship]int // the latest group of each kinship, while grouping
}

// Run gives every call a reply or an error.
func (r *Runner) Run(ctx context.Context, calls []*Call) {
	var down error
	for len(calls) > 0 {
		n := tripLength(calls)
		trip := calls[:n]
		calls = calls[n:]

		err := down
		if err == nil {
			err = r.Conn.Usable(ctx)
		}
		if err != nil {
			for _, call := range trip {
				call.Err = err
				call.conclude(ctx)
			}
			continue
		}
		r.roundTrip(ctx, trip)
		// Dialling a dead server anew for each trip would only delay the error.
		if err := r.retry(ctx, trip); r.Conn.Topology == Single && unreachable(err) {
			down = err
		}
	}
}

func tripLength(calls []*Call) int {
	bytes := 0
	for n, call := range calls {
		if n == MaxTripCalls || bytes >= MaxTripBytes {
			return n
		}
		bytes += call.Size()
	}
	return len(calls)
}

// retry takes calls after their first attempt, and sends again those for which
// that is safe and useful. If it runs out of attempts, it returns the error of
// one that it gave up on.
func (r *Runner) retry(ctx context.Context, calls []*Call) error {
	for attempt := 0; ; {
		again, pause := r.triage(ctx, calls)
		if len(again) == 0 {
			return nil
		}
		if pause && !r.Conn.Backoff(ctx, attempt) || r.Conn.Usable(ctx) != nil {
			err := again[0].Err
			for _, call := range again {
				call.conclude(ctx)
			}
			return err
		}
		if pause {
			attempt++
		}
		r.roundTrip(ctx, again)
		calls = again
	}
}

// triage concludes the calls that are not to be sent again, and returns the
// rest, and whether any of them needs a pause first.
func (r *Runner) triage(ctx context.Context, calls []*Call) (again []*Call, pause bool) {
	ordered := !r.Concurrent && len(calls) > 1 &&
		slices.ContainsFunc(calls, func(call *Call) bool { return call.Err != nil })
	var behind history
	for _, call := range slices.Backward(calls) {
		remedy := call.diagnose()
		if ordered {
			if remedy != none && behind.forbids(call) {
				remedy = none
			}
			behind.add(call, remedy != none)
		}
		if remedy == none {
			call.conclude(ctx)
			continue
		}
		again = append(again, call)
		pause = pause || remedy == later
	}
	slices.Reverse(again)
	return again, pause
}

// roundTrip makes one attempt at every call.
func (r *Runner) roundTrip(ctx context.Context, calls []*Call) {
	groups := r.group(calls)
	r.RoundTrips++
	r.Commands += int64(len(groups))

	// NOSCRIPT in mid-pipeline comes too late to keep the order, so there a
	// script's first use on each node carries its source.
	var loaded map[scriptSite]bool
	cmds := make([]redis.Cmder, len(groups))
	for i, g := range groups {
		lead, args := g[0], g.args()
		if lead.Script != nil {
			inline := lead.inline
			if !r.Concurrent && len(groups) > 1 {
				if loaded == nil {
					loaded = make(map[scriptSite]bool)
				}
				site := r.Conn.siteOf(ctx, lead)
				inline = inline || !loaded[site]
				loaded[site] = true
			}
			if inline {
				args = lead.Script.inline(args)
			}
		}
		cmds[i] = lead.command(ctx, args)
	}

	if len(cmds) == 1 {
		groups[0].deliver(r.Conn.send(ctx, cmds[0], groups[0][0].Effect))
		return
	}
	stopped := r.Conn.execute(ctx, r.Conn.Redis.Pipeline(), cmds)
	for i, g := range groups {
		g.deliver(outcome(cmds[i], stopped))
	}
}

// execute runs cmds in pipe. It returns an error only if no command carries
// it, which means that a hook intervened.
func (c *Conn) execute(ctx context.Context, pipe redis.Pipeliner, cmds []redis.Cmder) error {
	if c.Topology == Cluster || c.Topology == Hidden {
		wrapped := make([]redirectable, len(cmds))
		for i, cmd := range cmds {
			wrapped[i].Cmder, cmds[i] = cmd, &wrapped[i]
		}
	}
	_ = pipe.BatchProcess(ctx, cmds...) // it only queues
	_, err := pipe.Exec(ctx)
	if err == nil || slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return errors.Is(err, cmd.Err()) }) {
		return nil
	}
	return err
}

// scriptSite is a script on one node, as far as nodes can be told apart.
type scriptSite struct {
	script *Script
	node   *redis.Client
	tag    string
}

func (c *Conn) siteOf(ctx context.Context, call *Call) scriptSite {
	site := scriptSite{script: call.Script}
	if c.Topology != Single {
		if site.node, _ = c.Node(ctx, call.Key); site.node == nil {
			site.tag = slot.Tag(call.Key)
		}
	}
	return site
}
