package engine

import (
	"context"
	"slices"
	"time"
)

// One timeout covers all commands of a pipeline, and one all replies, so a round trip is bounded.
const (
	MaxTripCalls = 1 << 14
	MaxTripBytes = 1 << 20
)

// Each round trip pays the network's delay. So once one of MaxTripBytes has been quick, the next
// may be larger.
const (
	quickTrip      = 100 * time.Millisecond
	largeTripBytes = 4 * MaxTripBytes
)

// Runner sends many calls in few round trips. It is not safe for concurrent use.
type Runner struct {
	Conn *Conn
	// Concurrent says that the calls come from different callers, so that they have no
	// order to keep.
	Concurrent bool
	// Atomic sends the calls as one MULTI/EXEC.
	Atomic bool

	Commands, RoundTrips int64 // what it has sent, retries included

	openGroups map[mergeKey]int // the latest group of each kind, while grouping
	down       error            // why the one server cannot be reached
	quick      bool             // the last round trip was full, and quick
}

// Run gives every call a reply or an error.
func (r *Runner) Run(ctx context.Context, calls []*Call) {
	r.down = nil
	if r.Atomic {
		r.down = r.Conn.checkTransaction(calls)
		r.attempt(ctx, calls, 0)
		return
	}
	for len(calls) > 0 {
		n := r.runTrip(ctx, calls)
		calls = calls[n:]
	}
}

// runTrip runs as many of calls as fit into one round trip, and returns their number.
func (r *Runner) runTrip(ctx context.Context, calls []*Call) int {
	limit := MaxTripBytes
	if r.quick {
		limit = largeTripBytes
	}
	n, bytes := fit(calls, limit)
	if bytes < MaxTripBytes {
		r.quick = false
		r.attempt(ctx, calls[:n], 0)
		return n
	}
	began := time.Now()
	r.attempt(ctx, calls[:n], 0)
	r.quick = time.Since(began) < quickTrip
	return n
}

// TripLength returns how many of calls fit into a round trip of MaxTripBytes.
func TripLength(calls []*Call) int {
	n, _ := fit(calls, MaxTripBytes)
	return n
}

// fit returns how many of calls it takes to reach limit, and their size.
func fit(calls []*Call, limit int) (n, bytes int) {
	for n < min(len(calls), MaxTripCalls) && bytes < limit {
		bytes += calls[n].Size()
		n++
	}
	return n, bytes
}

// attempt sends calls, after so many pauses without progress, and sees each to its end.
func (r *Runner) attempt(ctx context.Context, calls []*Call, pauses int) {
	calls = r.admit(ctx, calls)
	var trips []trip
	for len(calls) > 0 {
		if len(trips) == 0 || r.Conn.EditsKeys() {
			trips = r.plan(calls)
		}
		t := trips[0]
		trips, calls = trips[1:], calls[len(t.calls):]
		r.send(ctx, t.commands)
		r.settle(ctx, t.calls, pauses)
		if len(calls) > 0 && r.obstacle(ctx) != nil {
			r.admit(ctx, calls)
			return
		}
	}
}

func (r *Runner) obstacle(ctx context.Context) error {
	if r.down != nil {
		return r.down
	}
	return r.Conn.Usable(ctx)
}

// admit concludes the calls that must not be sent, and returns the others.
func (r *Runner) admit(ctx context.Context, calls []*Call) []*Call {
	obstacle := r.obstacle(ctx)
	admitted := calls[:0:0]
	for i, call := range calls {
		err := obstacle
		if err == nil && call.Fresh {
			err = r.Conn.CheckHome(call.Key)
		}
		switch {
		case err != nil:
			call.Err = err
			call.conclude(ctx)
		case !call.begin():
		case len(admitted) == i:
			admitted = calls[: i+1 : i+1]
		default:
			admitted = append(admitted, call)
		}
	}
	return admitted
}

// settle takes calls after an attempt. It sends again those for which that is safe and
// useful, and concludes the rest.
func (r *Runner) settle(ctx context.Context, calls []*Call, pauses int) {
	triage := r.triage
	if r.Atomic {
		triage = triageTransaction
	}
	var lastErr error
	if len(calls) > 0 {
		lastErr = calls[len(calls)-1].Err
	}
	again, pause := triage(ctx, calls)
	if len(again) < len(calls) {
		pauses = 0 // there is progress
	}
	if len(again) > 0 && !pause {
		r.attempt(ctx, again, pauses)
		return
	}
	if len(again) > 0 && r.Conn.policy.pause(ctx, pauses) {
		r.attempt(ctx, again, pauses+1)
		return
	}
	// Dialling a dead server anew for each round trip would only delay the error.
	if lastErr != nil && r.Conn.Topology == Single && unreachable(lastErr) {
		r.down = lastErr
	}
	for _, call := range again {
		call.conclude(ctx)
	}
}

// triage concludes the calls that are not to be sent again. It returns the rest, and
// whether any of them needs a pause first.
func (r *Runner) triage(ctx context.Context, calls []*Call) (again []*Call, pause bool) {
	firstOpen := slices.IndexFunc(calls, func(call *Call) bool { return call.Err != nil || call.FollowUp != nil && call.wantsFollowUp() })
	ordered := !r.Concurrent && firstOpen >= 0
	var behind history
	for i, call := range slices.Backward(calls) {
		if firstOpen < 0 || i < firstOpen {
			call.conclude(ctx)
			continue
		}
		call.noteDoubt()
		how, next := call.nextRetry()
		if ordered && how != never && behind.forbids(call) {
			how = never
		}
		if ordered && i > firstOpen {
			behind.addOutcome(call, how != never)
		}
		if how == never {
			call.conclude(ctx)
			continue
		}
		call.prepare(how, next)
		again = append(again, call)
		pause = pause || how == later
	}
	slices.Reverse(again)
	return again, pause
}

func (c *Call) wantsFollowUp() bool { return c.FollowUp(c.Request, c.Reply, nil) != nil }
