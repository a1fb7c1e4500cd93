package stream

import (
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// fetcher is the part of a consumer that finds entries and starts their tries. Entries that are
// due for another try come before new ones.
type fetcher struct {
	*consumer
	readAhead int       // how many entries the handlers are expected to start soon
	nextSweep time.Time // when to look for idle entries
}

const (
	// lookAhead is how much of the handlers' time one read should fill. Entries that wait
	// here are kept from consumers that may have nothing to do.
	lookAhead = 50 * time.Millisecond
	// maxPatience is how long entries wait here at most, when handlers have become slower.
	maxPatience = time.Second
)

// readAheadAfter returns how many entries to read, when a page took so long to start.
func readAheadAfter(entries page, took time.Duration) int {
	expected := int64(len(entries)) * int64(lookAhead) / int64(max(took, 1))
	return int(min(expected, int64(entries.nextLen())))
}

func (f *fetcher) run() {
	for failures := 0; f.running.Err() == nil; {
		err := engine.Recovering(f.step) // finding a node may run the application's hooks
		if err == nil {
			failures = 0
			continue
		}
		f.report(f.remakeIfMissing(err))
		pause(f.running, failures)
		failures++
	}
}

func (f *fetcher) step() error {
	if f.unheard.Load() {
		f.nextSweep = time.Time{}
		if err := f.giveBackUnheard(); err != nil {
			return err
		}
	}
	if f.sweepIsDue() {
		if err := f.sweep(); err != nil {
			return err
		}
		f.nextSweep = time.Now().Add(min(f.claimAfter/16, time.Second))
	}
	if !f.workers.awaitFree(f.running, nil) {
		return nil
	}
	entries, err := f.awaitEntries()
	if len(entries) == 0 {
		return err
	}
	return f.startAll(entries)
}

func (f *fetcher) sweepIsDue() bool { return !time.Now().Before(f.nextSweep) }

// sweep starts a try for each idle entry. The try claims it, so an entry that waits for a worker
// here is still free for other consumers, and a crash costs it nothing.
func (f *fetcher) sweep() error {
	for first := Start; ; {
		idle, err := f.listIdle(f.lasting, first)
		if err != nil {
			return err
		}
		for _, id := range f.held.others(idle) {
			if !f.workers.awaitFree(f.running, nil) {
				return nil
			}
			f.held.add(id)
			f.workers.add(redis.XMessage{ID: id})
		}
		if len(idle) < pendingPageLen {
			return nil
		}
		first = nextID(idle[len(idle)-1])
	}
}

// awaitEntries reads new entries. It returns none when it is time to do something else.
func (f *fetcher) awaitEntries() (entries page, err error) {
	err = f.conn().Poll(f.running, f.stream.Key(), func(block time.Duration) (bool, error) {
		free := min(f.workers.free(), maxPageLen)
		entries, err = f.read(f.lasting, max(f.readAhead, free), block)
		f.noteUnheard(err)
		return len(entries) > 0 || f.sweepIsDue(), err
	})
	if f.running.Err() != nil {
		return entries, nil
	}
	return entries, err
}

// startAll queues a first try for each entry, and gives back those that find no worker in time.
func (f *fetcher) startAll(entries page) error {
	began := time.Now()
	for _, entry := range entries {
		f.held.add(entry.ID)
	}
	f.workers.add(entries...)
	if f.workers.awaitFree(f.running, time.After(min(f.claimAfter/3, maxPatience))) {
		f.readAhead = readAheadAfter(entries, time.Since(began))
		return nil
	}
	f.readAhead = 0
	f.nextSweep = time.Time{} // what goes back must come before newer entries
	var waiting []string
	for _, entry := range f.workers.takeBack() {
		if entry.Values == nil { // it was not claimed yet
			f.held.remove(entry.ID)
		} else {
			waiting = append(waiting, entry.ID)
		}
	}
	return f.release(waiting...)
}
