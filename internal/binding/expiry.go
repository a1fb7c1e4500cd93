package binding

import (
	"math"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// NoExpiry is the TTL of a key that exists and does not expire.
const NoExpiry time.Duration = -1

// Expiry returns the rule that b applies with each write.
func (b *Binding) Expiry() engine.Expiry { return b.expiry }

// SetTTL gives b a TTL, none if ttl is 0, or with redis.KeepTTL the rule to change nothing.
func (b *Binding) SetTTL(mode engine.ExpiryMode, ttl time.Duration) {
	b.expiry = engine.Expiry{}
	b.setExpiryErr(nil)
	switch ttl {
	case 0:
	case redis.KeepTTL:
		b.expiry.Mode = engine.Keep
	default:
		b.expiry = engine.Expiry{Mode: mode, Millis: Millis(ttl)}
		b.setExpiryErr(CheckTTL(ttl))
	}
}

// SetDeadline gives b a deadline, or none if t is the zero time.
func (b *Binding) SetDeadline(t time.Time) {
	b.expiry = engine.Expiry{}
	b.setExpiryErr(nil)
	if !t.IsZero() {
		b.expiry = engine.Expiry{Mode: engine.Until, Millis: UnixMillis(t)}
	}
}

// CheckTTL refuses a ttl that would delete the key at once.
func CheckTTL(ttl time.Duration) error {
	switch {
	case ttl <= 0:
		return engine.Invalid("the TTL is %v, and must be positive", ttl)
	case ttl < time.Millisecond:
		return engine.Invalid("the TTL is %v, and must be at least 1ms; for seconds, write %d * time.Second", ttl, int64(ttl))
	}
	return nil
}

// Millis rounds d up to whole milliseconds.
func Millis(d time.Duration) int64 {
	if d%time.Millisecond > 0 {
		return d.Milliseconds() + 1
	}
	return d.Milliseconds()
}

// UnixMillis keeps t between 1970, as SET demands, and the year 9999. Far outside that,
// UnixMilli wraps around, and "never" would delete the key.
func UnixMillis(t time.Time) int64 {
	const latest = 253402300799
	seconds := min(max(t.Unix(), -1), latest)
	return max(1000*seconds+int64(t.Nanosecond())/1e6, 1)
}

// DecodeTTL reads a reply like that of PTTL.
func DecodeTTL(r any) (time.Duration, error) {
	ms, err := reply.Int(r)
	switch {
	case err != nil:
		return 0, err
	case ms == -2:
		return 0, engine.ErrNotFound
	case ms < 0:
		return NoExpiry, nil
	}
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond, nil
}
