package lock

import (
	"maps"
	"math/bits"
	"slices"
	"sync"
	"time"
)

// renewer gathers the leases that are due at about the same time into rounds, so that
// their renewals share round trips. It has no goroutine between rounds.
type renewer struct {
	renew func([]*Lease)
	epoch time.Time

	mu     sync.Mutex
	rounds map[time.Duration]*round // by their time since the epoch
}

type round struct {
	at     time.Duration
	timer  *time.Timer
	leases map[*Lease]struct{}
}

func newRenewer(renew func([]*Lease)) *renewer {
	return &renewer{renew: renew, epoch: time.Now(), rounds: make(map[time.Duration]*round)}
}

// roundFor returns the time of the round for a lease that is due an interval after from. It
// is early by less than a quarter of the interval. Rounds lie on multiples of a power of two,
// so that leases of different TTLs meet in them too.
func roundFor(from, interval time.Duration) time.Duration {
	step := time.Duration(1) << (bits.Len64(uint64(interval/4)) - 1)
	return (from + interval).Truncate(step)
}

// schedule moves the next renewal of l to at most an interval after from.
func (r *renewer) schedule(l *Lease, from time.Time, interval time.Duration) {
	at := roundFor(from.Sub(r.epoch), interval)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(l)
	if l.ctx.Err() != nil {
		return
	}
	next := r.rounds[at]
	if next == nil {
		next = &round{at: at, leases: make(map[*Lease]struct{})}
		next.timer = time.AfterFunc(at-time.Since(r.epoch), func() { r.start(next) })
		r.rounds[at] = next
	}
	next.leases[l] = struct{}{}
	l.round = next
}

// forget drops a lease whose context has ended.
func (r *renewer) forget(l *Lease) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(l)
}

// remove takes l out of its round, and ends a round that is then empty. r is locked.
func (r *renewer) remove(l *Lease) {
	old := l.round
	if old == nil {
		return
	}
	l.round = nil
	delete(old.leases, l)
	if len(old.leases) == 0 {
		old.timer.Stop()
		delete(r.rounds, old.at)
	}
}

// start sets up the next try before this one, so that one stalled connection does not
// cost the leases.
func (r *renewer) start(due *round) {
	r.mu.Lock()
	leases := slices.Collect(maps.Keys(due.leases))
	for _, l := range leases {
		r.remove(l)
	}
	r.mu.Unlock()
	now := time.Now()
	for _, l := range leases {
		l.watch()
		r.schedule(l, now, l.claim.locker.options.TTL/6)
	}
	r.renew(leases)
}
