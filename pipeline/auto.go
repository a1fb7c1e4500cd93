package pipeline

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Auto returns a copy of c whose concurrent calls share round trips and merge. Use it with
// the same handles, and share one among all goroutines. It needs no Close, and has no
// goroutine while it is idle: a call that finds it so runs at once, as a direct call would.
//
// A caller whose context ends while it waits for a shared round trip returns at once, and
// nothing more is sent for it: its write was not sent, or is client.ErrUnknownOutcome. Each
// node has its own queue. Scans, blocking pops, raw commands, bulk calls of several commands,
// and reads that go-redis's client-side cache may answer go directly.
//
// go-redis's hooks see a shared round trip with a context of its own, so do not use Auto with
// a hook that reads the caller's, for a tenant's prefix say. An interceptor keeps the caller's.
func Auto(c *client.Client) *client.Client {
	inner := (*engine.Client)(c)
	if inner.Conn().Inner == nil {
		return c // with one queue for all nodes, a slow one would stall the others
	}
	return (*client.Client)(inner.WithDispatcher(&auto{conn: inner.Conn(), lanes: make(map[*redis.Client]*lane)}))
}

// maxTrips returns how many round trips can be under way to node. With more, callers wait less
// for their turn, which counts where the network is slow. But they leave half of its pool to others.
func maxTrips(node *redis.Client) int { return min(max(node.Options().PoolSize/2, 4), 12) }

type auto struct {
	conn *engine.Conn

	mu    sync.Mutex
	lanes map[*redis.Client]*lane // of the nodes that are busy
}

// lane is the traffic to one node.
type lane struct {
	node      *redis.Client
	waiting   []*engine.Call
	abandoned int // callers that have left since waiting was cleared of them
	trips     int // under way, by callers or by goroutines of the lane
}

// calls saves each caller two allocations, which the benchmark's auto cases show.
var calls = sync.Pool{New: func() any { return &engine.Call{Done: make(chan struct{}, 1)} }}

// Do implements engine.Dispatcher.
func (a *auto) Do(ctx context.Context, r *engine.Request) (any, error) {
	node, err := a.conn.Node(ctx, r.Key)
	if err != nil || ctx.Err() != nil || a.conn.MayCache(r) {
		return a.conn.Do(ctx, r)
	}
	l, call := a.enter(node, r)
	if call == nil {
		defer a.handOver(l)
		return a.conn.Do(ctx, r)
	}
	if !answered(ctx, call) {
		defer a.forget(l)
		return nil, call.Abandon(r.Effect, ctx.Err())
	}
	reply, err := call.Reply, call.Err
	*call = engine.Call{Done: call.Done}
	calls.Put(call)
	return reply, err
}

func answered(ctx context.Context, call *engine.Call) bool {
	if ctx.Done() == nil {
		<-call.Done
		return true
	}
	select {
	case <-call.Done:
		return true
	case <-ctx.Done():
		return false
	}
}

// enter queues r in the lane of node. If that was idle, it returns no call: the caller then has
// a round trip of its own.
func (a *auto) enter(node *redis.Client, r *engine.Request) (*lane, *engine.Call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l := a.lanes[node]
	if l == nil {
		l = &lane{node: node, trips: 1}
		a.lanes[node] = l
		return l, nil
	}
	call := calls.Get().(*engine.Call)
	call.Request = r
	l.waiting = append(l.waiting, call)
	if len(l.waiting) == 1 && l.trips < maxTrips(node) {
		l.trips++
		go a.drain(l)
	}
	return l, call
}

// forget lets go of the calls whose callers have left, once they may be half of those that wait.
func (a *auto) forget(l *lane) {
	a.mu.Lock()
	defer a.mu.Unlock()
	l.abandoned++
	if 2*l.abandoned >= len(l.waiting) {
		l.waiting = slices.DeleteFunc(l.waiting, (*engine.Call).Abandoned)
		l.abandoned = 0
	}
}

// handOver ends a caller's own round trip.
func (a *auto) handOver(l *lane) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(l.waiting) > 0 {
		go a.drain(l)
	} else {
		a.leave(l)
	}
}

// leave gives up one of l's trips. a is locked.
func (a *auto) leave(l *lane) {
	l.trips--
	if l.trips == 0 {
		delete(a.lanes, l.node)
	}
}

// drain sends what waits in l until nothing does.
func (a *auto) drain(l *lane) {
	runner := engine.Runner{Conn: a.conn, Concurrent: true}
	for {
		a.gather(l)
		trip := a.take(l)
		if len(trip) == 0 {
			return
		}
		runner.Run(context.Background(), trip)
	}
}

// gather lets callers that were just answered join the next trip: it yields for as long as
// the queue grows.
func (a *auto) gather(l *lane) {
	const quietSpins, maxSpins = 3, 200
	seen, quiet := -1, 0
	for spins := 0; quiet < quietSpins && spins < maxSpins; spins++ {
		runtime.Gosched()
		a.mu.Lock()
		waiting := len(l.waiting)
		a.mu.Unlock()
		quiet++
		if waiting != seen {
			seen, quiet = waiting, 0
		}
	}
}

// take removes the calls of one round trip from l. If there are none, it gives up its trip.
func (a *auto) take(l *lane) []*engine.Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(l.waiting) == 0 {
		a.leave(l)
		return nil
	}
	trip := slices.Clone(l.waiting[:engine.TripLength(l.waiting)])
	l.waiting = slices.Delete(l.waiting, 0, len(trip))
	return trip
}
