package stream

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// workers is a fixed number of goroutines with a queue, which one other goroutine fills. A
// goroutine for each entry would spend more on growing its stack than on decoding.
type workers struct {
	count   int64
	work    func(redis.XMessage)
	queue   chan redis.XMessage
	open    atomic.Int64  // the entries that are queued or being worked on
	freed   chan struct{} // it has a value when a worker may have become free
	running sync.WaitGroup
}

func startWorkers(count int, work func(redis.XMessage)) *workers {
	w := &workers{count: int64(count), work: work, queue: make(chan redis.XMessage, maxPageLen), freed: make(chan struct{}, 1)}
	for range count {
		w.running.Go(w.loop)
	}
	return w
}

func (w *workers) loop() {
	exited := true
	defer func() {
		if exited { // a handler has called runtime.Goexit
			w.finish()
			w.running.Go(w.loop)
		}
	}()
	for entry := range w.queue {
		w.work(entry)
		w.finish()
	}
	exited = false
}

func (w *workers) finish() {
	if w.open.Add(-1) < w.count {
		select {
		case w.freed <- struct{}{}:
		default:
		}
	}
}

// free returns how many workers have nothing to do, if it is positive.
func (w *workers) free() int { return int(w.count - w.open.Load()) }

// awaitFree reports whether a worker is free, before the timeout and the end of ctx.
func (w *workers) awaitFree(ctx context.Context, timeout <-chan time.Time) bool {
	for w.free() <= 0 {
		select {
		case <-w.freed:
		case <-timeout:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}

func (w *workers) add(entries ...redis.XMessage) {
	w.open.Add(int64(len(entries)))
	for _, entry := range entries {
		w.queue <- entry
	}
}

// takeBack empties the queue.
func (w *workers) takeBack() (entries []redis.XMessage) {
	for {
		select {
		case entry := <-w.queue:
			w.open.Add(-1)
			entries = append(entries, entry)
		default:
			return entries
		}
	}
}

// stop waits until all entries are done.
func (w *workers) stop() {
	close(w.queue)
	w.running.Wait()
}
