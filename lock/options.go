package lock

import (
	"time"

	"github.com/rediskit/rediskit/internal/engine"
)

// Options apply to every lease of a [Locker], [Semaphore] or [RW].
type Options struct {
	// TTL is for how long a lock outlives its holder's last sign of life. The
	// default is 30 s, and the least 20 ms.
	TTL time.Duration
	// NoRenewal turns renewal off, so that a lease ends after TTL unless it is extended.
	// By default it is renewed within every third of TTL.
	NoRenewal bool
	// MaxHold ends a lease as lost after so long. The default is no limit.
	MaxHold time.Duration
	// MinHold keeps others out for so long after the acquire, even if Unlock comes
	// sooner, so that a job which replicas fire seconds apart runs once. The
	// default is none.
	MinHold time.Duration
	// Replicas is how many replicas must confirm each acquire and renewal (WAIT).
	// The default is none.
	Replicas int
}

const (
	defaultTTL = 30 * time.Second
	minTTL     = 20 * time.Millisecond
)

func (o Options) check() error {
	switch {
	case o.TTL < minTTL:
		return engine.Invalid("TTL is %v, and must be at least %v, or 0 for the default", o.TTL, minTTL)
	case o.MaxHold != 0 && o.MaxHold < minTTL:
		return engine.Invalid("MaxHold is %v, and must be at least %v, or 0 for no limit", o.MaxHold, minTTL)
	case o.MinHold > 0 && o.MinHold < time.Millisecond:
		return engine.Invalid("MinHold is %v, and must be at least 1ms, or 0 for none", o.MinHold)
	case o.MinHold < 0 || o.Replicas < 0:
		return engine.Invalid("MinHold is %v and Replicas %d, and neither may be negative", o.MinHold, o.Replicas)
	}
	return nil
}

// firstTTL is the time for which an acquire asks.
func (o Options) firstTTL() time.Duration {
	if o.MaxHold > 0 {
		return min(o.TTL, o.MaxHold)
	}
	return o.TTL
}

// patience is for how long an unanswered request is worth resending. After that, whatever
// it has done has expired.
func (o Options) patience() time.Duration { return max(o.TTL, time.Second) }
