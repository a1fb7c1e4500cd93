package handle

import (
	_ "embed"
	"math"
	"time"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/reply"
)

// ExpireLua defines the Lua function expire, for scripts that write.
//
//go:embed expire.lua
var ExpireLua string

//go:embed expiring.lua
var expiringLua string

var expiringScript = engine.NewScript(ExpireLua, expiringLua)

// Mode says what a write does to the expiry of its key. The values are what
// expire.lua reads.
type Mode uint8

// The modes.
const (
	Plain  Mode = iota // what the plain command does
	Renew              // a new TTL at each write
	IfNone             // a TTL only where there is none
	Until              // a fixed deadline
)

// Expiry is the rule that a handle applies with each write.
type Expiry struct {
	Mode   Mode
	Millis int64 // the TTL, or for Until the Unix time; negative if the TTL was
}

// ExpiryOf returns h's rule.
func ExpiryOf(h *Handle) Expiry { return h.expiry }

// SetTTL gives h a TTL, or none if ttl is 0. Call it on a copy.
func SetTTL(h *Handle, mode Mode, ttl time.Duration) {
	h.expiry = Expiry{mode, Millis(ttl)}
	if ttl == 0 {
		h.expiry = Expiry{}
	}
}

// SetDeadline gives h a deadline, or none if t is the zero time. Call it on a copy.
func SetDeadline(h *Handle, t time.Time) {
	h.expiry = Expiry{Until, unixMillis(t)}
	if t.IsZero() {
		h.expiry = Expiry{}
	}
}

// Millis rounds d away from zero to whole milliseconds.
func Millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	switch rest := d % time.Millisecond; {
	case rest > 0:
		ms++
	case rest < 0:
		ms--
	}
	return ms
}

// unixMillis keeps t between 1970, as SET demands, and the year 9999. Far outside
// that, UnixMilli wraps around, and "never" would delete the key.
func unixMillis(t time.Time) int64 {
	const latest = 253402300799
	seconds := min(max(t.Unix(), -1), latest)
	return max(1000*seconds+int64(t.Nanosecond())/1e6, 1)
}

// CheckPositive refuses a ttl that would delete the key.
func CheckPositive(ttl time.Duration) error {
	if ttl <= 0 {
		return engine.Invalid("ttl is %v, and must be positive", ttl)
	}
	return nil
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

// expiring turns a write into a script that runs its command and applies h's expiry, if
// it has one, in the same step. keyAt gives the positions of the keys in d.Args, h's first.
func expiring(h *Handle, d Draft, keyAt ...int) Draft {
	if h.expiry.Mode == Plain || d.Effect == engine.Read {
		return d
	}
	keys := make([]string, len(keyAt))
	for i, at := range keyAt {
		keys[i] = d.Args[at].(string)
		d.Args[at] = ""
	}
	r := expiringScript.Request(d.Name, d.Effect, keys, len(keyAt)+len(d.Args), uint8(h.expiry.Mode), h.expiry.Millis)
	for _, at := range keyAt {
		r.Args = append(r.Args, at)
	}
	r.Args = append(r.Args, d.Args...)
	d.Request = r
	return d
}
