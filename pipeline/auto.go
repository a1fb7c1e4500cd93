package pipeline

import (
	"context"
	"runtime"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

// Auto returns a copy of c whose concurrent calls share round trips and merge. Use
// it with the same handles, and share one among all goroutines. It needs no Close,
// and has no goroutine while it is idle: a call that finds it so runs at once, as
// a direct call would.
//
// A caller whose context ends while it waits for a shared round trip returns at
// once; its write was not sent, or is client.ErrUnknownOutcome. Each node has its
// own queue. Locks, scans, blocking pops, client.Raw and bulk calls of several commands
// go directly. Hooks see a shared round trip with a context of its own.
func Auto(c *client.Client) *client.Client {
	inner := (*engine.Client)(c)
	if inner.Conn().Topology == engine.Hidden {
		return c // with one queue for all nodes, a slow one would stall the others
	}
	return (*client.Client)(inner.WithDispatcher(&auto{conn: inner.Conn(), lanes: make(map[*redis.Client]*lane)}))
}

// tripsPerLane round trips can be under way to one node. With more, callers wait
// less for their turn, but merge less.
const tripsPerLane = 4

type auto struct {
	conn *engine.Conn

	mu    sync.Mutex
	lanes map[*redis.Client]*lane // of the nodes that are busy
}

// lane is the traffic to one node.
type lane struct {
	node    *redis.Client
	waiting []*waiter
	trips   int // under way, by callers or by goroutines of the lane
}

type waiter struct {
	engine.Call
	sent, gone bool // guarded by auto.mu
}

var (
	waiters = sync.Pool{New: func() any { return &waiter{Call: engine.Call{Done: make(chan struct{}, 1)}} }}
	lanes   = sync.Pool{New: func() any { return new(lane) }}
)

// Do implements engine.Dispatcher.
func (a *auto) Do(ctx context.Context, r *engine.Request) (any, error) {
	node, err := a.conn.Node(ctx, r.Key)
	if err != nil || ctx.Err() != nil {
		return a.conn.Do(ctx, r)
	}

	a.mu.Lock()
	l := a.lanes[node]
	if l == nil {
		l = lanes.Get().(*lane)
		l.node, l.trips, a.lanes[node] = node, 1, l
		a.mu.Unlock()
		defer a.handOver(l)
		return a.conn.Do(ctx, r)
	}
	w := waiters.Get().(*waiter)
	w.Request, l.waiting = r, append(l.waiting, w)
	if len(l.waiting) == 1 && l.trips < tripsPerLane {
		l.trips++
		go a.drain(l)
	}
	a.mu.Unlock()

	if done := ctx.Done(); done == nil {
		<-w.Done
	} else {
		select {
		case <-w.Done:
		case <-done:
			return nil, a.abandon(w, r.Effect, ctx.Err())
		}
	}
	reply, err := w.Reply, w.Err
	*w = waiter{Call: engine.Call{Done: w.Done}}
	waiters.Put(w)
	return reply, err
}

func (a *auto) abandon(w *waiter, effect engine.Effect, cause error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.gone = true; w.sent && effect != engine.Read {
		return engine.Unknown(cause)
	}
	return cause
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
	if l.trips--; l.trips == 0 {
		delete(a.lanes, l.node)
		l.node = nil
		lanes.Put(l)
	}
}

// drain sends what waits in l until nothing does.
func (a *auto) drain(l *lane) {
	var calls []*engine.Call
	runner := engine.Runner{Conn: a.conn, Concurrent: true}
	for {
		a.gather(l)
		calls = calls[:0]
		for _, w := range l.waiting {
			if w.sent = !w.gone; w.sent {
				calls = append(calls, &w.Call)
			}
		}
		clear(l.waiting)
		l.waiting = l.waiting[:0]
		if len(calls) == 0 {
			a.leave(l)
			a.mu.Unlock()
			return
		}
		a.mu.Unlock()
		runner.Run(context.Background(), calls)
	}
}

// gather lets callers that were just answered join the next trip: it yields for as long
// as the queue grows. It returns with a locked.
func (a *auto) gather(l *lane) {
	const quietSpins, maxSpins = 3, 200
	for seen, quiet, spins := -1, 0, 0; ; spins++ {
		runtime.Gosched()
		a.mu.Lock()
		if quiet++; len(l.waiting) != seen {
			seen, quiet = len(l.waiting), 0
		}
		if quiet >= quietSpins || spins == maxSpins {
			return
		}
		a.mu.Unlock()
	}
}
