package stream

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// ackDelay is how long an acknowledgement waits for others to share its command.
const ackDelay = time.Millisecond

// acknowledgeAll acknowledges the entries that are done, until there will be no more. While
// that fails, the channel fills up, and so no further entries are started.
func (c *consumer) acknowledgeAll() {
	for first := range c.done {
		ids := gather(first, c.done)
		for failures := 0; ; failures++ {
			err := c.acknowledge(c.lasting, ids)
			c.report(err)
			if err == nil || groupMissing(err) || c.running.Err() != nil {
				break
			}
			pause(c.running, failures)
		}
		c.held.remove(ids...)
	}
}

// gather returns first, and the IDs that follow within ackDelay. Nobody else reads more.
func gather(first string, more <-chan string) []string {
	ids := []string{first}
	if len(more) < maxPageLen {
		time.Sleep(ackDelay)
	}
	for range len(more) {
		ids = append(ids, <-more)
	}
	return ids
}

// keepClaimed renews the entries that are held, and deletes the names of dead consumers.
func (c *consumer) keepClaimed(stop <-chan struct{}) {
	ticker := time.NewTicker(c.claimAfter / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.report(c.renew(c.lasting, c.held.all()))
			// Kvrocks tells a reader nothing of a missing group, so this may be the only sign.
			c.report(c.remakeIfMissing(c.prune(c.lasting, nobody)))
		case <-stop:
			return
		}
	}
}

// heldSet is the IDs of the entries whose try is queued or has started, and which are not settled on the
// server yet. It counts each, since a group that is made anew delivers an entry again.
type heldSet struct {
	mu     sync.Mutex
	counts map[string]int
}

func (h *heldSet) add(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.counts == nil {
		h.counts = map[string]int{}
	}
	h.counts[id]++
}

func (h *heldSet) remove(ids ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		if h.counts[id] > 1 {
			h.counts[id]--
		} else {
			delete(h.counts, id)
		}
	}
}

func (h *heldSet) all() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.counts))
}

// others returns those of ids that are not held.
func (h *heldSet) others(ids []string) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return h.counts[id] > 0 })
}
