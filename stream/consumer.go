package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/handle"
)

// consumer is one call of Consume. One goroutine fetches entries (fetch.go), workers try them
// (try.go), and two goroutines acknowledge them and keep them claimed (upkeep.go). The caller's
// goroutine sends nothing, so that it can leave when the server stalls.
//
// No step has to succeed for an entry to be safe. Until it is acknowledged it stays pending on
// the server, where any consumer claims it once it is idle.
type consumer struct {
	member
	options GroupOptions
	handler func(context.Context, redis.XMessage) error

	running  context.Context // it ends when no more entries are to be started
	handlers context.Context // it ends when running handlers should give up
	lasting  context.Context // it never ends, for commands whose reply must not be dropped
	stop     context.CancelFunc
	failure  atomic.Pointer[error] // the permanent error that has stopped it

	workers  *workers
	handling sync.RWMutex // each running handler has it for reading
	held     heldSet
	done     chan string // the IDs to acknowledge
	unheard  atomic.Bool // the server may list entries under this name that are not held
}

func newConsumer(stream *client.Handle, group string, o GroupOptions, handler func(context.Context, redis.XMessage) error) *consumer {
	host, _ := os.Hostname() // it only helps an operator to tell the names apart
	return &consumer{
		member:  member{stream: stream, group: group, name: host + "-" + rand.Text()[:12], claimAfter: o.ClaimAfter},
		options: o,
		handler: handler,
		done:    make(chan string, 2*maxPageLen),
	}
}

func (c *consumer) conn() *engine.Conn { return handle.Client(c.stream).Conn() }

func (c *consumer) run(ctx context.Context) error {
	admitted := false
	err := handle.Do(ctx, c.stream, consumeName, func(ctx context.Context) error {
		admitted = true
		return c.start(ctx)
	})
	switch {
	case ctx.Err() != nil:
		return nil
	case !admitted || permanent(err):
		return err
	case err != nil: // the fetcher makes the group when it finds it missing
		notify(ctx, c.stream, Interrupted, err)
	}

	c.lasting = context.WithoutCancel(ctx)
	c.running, c.stop = context.WithCancel(ctx)
	defer c.stop()
	handlers, endHandlers := context.WithCancel(c.lasting)
	defer endHandlers()
	c.handlers = handlers
	// Nothing can be acknowledged on a closed client, so its handlers get no grace.
	stopWatching := c.conn().AfterClose(func() {
		c.fail(c.conn().Usable(c.lasting))
		endHandlers()
	})
	defer stopWatching()

	served := make(chan struct{})
	go func() {
		defer close(served)
		c.serve()
	}()
	<-c.running.Done()
	graceEnds := time.Now().Add(c.options.Grace)
	defer time.AfterFunc(c.options.Grace, endHandlers).Stop()
	c.awaitHandlers()
	select {
	case <-served:
	case <-time.After(max(time.Until(graceEnds), lastReplies)):
		c.report(named(c.lasting, c.stream, consumeName, errStalled))
	}
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// lastReplies is the least time that the server gets to answer a consumer which is stopping.
// go-redis does not give up a command when its context ends, so those go on in the background.
const lastReplies = time.Second

// start makes the group.
func (c *consumer) start(ctx context.Context) error {
	created := make(chan error, 1)
	go func() { created <- c.createGroup(ctx) }()
	select {
	case err := <-created:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-created:
		return err
	case <-time.After(lastReplies):
		return ctx.Err()
	}
}

// serve handles entries until the consumer stops, and then settles those that it has.
func (c *consumer) serve() {
	var upkeep sync.WaitGroup
	drained := make(chan struct{})
	upkeep.Go(c.acknowledgeAll)
	upkeep.Go(func() { c.keepClaimed(drained) })
	c.workers = startWorkers(c.options.Concurrency, c.work)
	(&fetcher{consumer: c}).run()

	c.workers.stop()
	close(c.done)
	close(drained)
	upkeep.Wait()
	c.report(c.leave())
}

// awaitHandlers returns when no handler is running. Once the consumer has stopped, none starts.
func (c *consumer) awaitHandlers() {
	c.handling.Lock()
	defer c.handling.Unlock()
}

// leave gives back what is left under the consumer's name, and then deletes the name.
func (c *consumer) leave() error {
	if err := c.giveBackUnheard(); err != nil {
		return err
	}
	return c.prune(c.lasting, nobody, c.name)
}

// fail stops the consumer with err, unless it is stopping already.
func (c *consumer) fail(err error) {
	if c.running.Err() == nil {
		c.failure.CompareAndSwap(nil, &err)
	}
	c.stop()
}

// report deals with the outcome of a command. A missing group is left to remakeIfMissing.
func (c *consumer) report(err error) {
	switch {
	case err == nil, groupMissing(err):
	case permanent(err) && c.running.Err() == nil:
		c.fail(err)
	case c.failure.Load() == nil:
		notify(c.lasting, c.stream, Interrupted, err)
	}
}

// remakeIfMissing makes the group anew if err says that it is missing, and otherwise returns err.
func (c *consumer) remakeIfMissing(err error) error {
	if !groupMissing(err) || c.running.Err() != nil {
		return err
	}
	notify(c.lasting, c.stream, Interrupted, named(c.lasting, c.stream, consumeName, errNoGroup))
	return c.createGroup(c.lasting)
}

// release gives back entries that are held, and whose try does not count.
func (c *consumer) release(ids ...string) error {
	err := c.giveBack(c.lasting, ids)
	c.held.remove(ids...)
	if err != nil {
		c.unheard.Store(true)
	}
	return err
}

// noteUnheard remembers if err is that of a command which may have delivered entries.
func (c *consumer) noteUnheard(err error) {
	if errors.Is(err, client.ErrUnknownOutcome) {
		c.unheard.Store(true)
	}
}

// giveBackUnheard returns to the group the entries that the server has delivered in a lost
// reply. They would otherwise wait for ClaimAfter, and lose a try.
func (c *consumer) giveBackUnheard() (err error) {
	if !c.unheard.Swap(false) {
		return nil
	}
	for first := Start; ; {
		var own []string
		own, err = c.listOwn(c.lasting, first)
		if err == nil {
			err = c.giveBack(c.lasting, c.held.others(own))
		}
		if err != nil {
			c.unheard.Store(true)
			return err
		}
		if len(own) < pendingPageLen {
			return nil
		}
		first = nextID(own[len(own)-1])
	}
}
