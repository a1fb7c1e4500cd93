package bloom

import (
	"errors"
	"fmt"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/internal/engine"
)

var (
	// ErrNoFilter means that the filter, or one of its shards, was never created,
	// or was deleted, evicted, expired or replaced. Nothing is known about any item.
	ErrNoFilter = errors.New("there is no Bloom filter")
	// ErrLoading means that a Build is running, or has died. Lookups give it until
	// a Build has finished.
	ErrLoading = errors.New("the Bloom filter is being built")
	// ErrFull means that the filter has no room for an item, or a Cuckoo for another copy of it.
	ErrFull = errors.New("the Bloom filter is full")
	// ErrFormat means that a bitmap filter, or the input of [ReadSnapshot], is damaged or of a
	// version that this release cannot read. Build replaces such a filter.
	ErrFormat = errors.New("the Bloom filter cannot be read")
)

var (
	errDamaged      = fmt.Errorf("%w: it is damaged or truncated", ErrFormat)
	errVersion      = fmt.Errorf("%w: its format version is unknown", ErrFormat)
	errReplaced     = fmt.Errorf("%w: it was replaced during the call", ErrNoFilter)
	errShardLost    = fmt.Errorf("%w: a shard is missing; Build the filter, or Delete it first", ErrNoFilter)
	errOtherBackend = fmt.Errorf("%w: it has changed its back end", errReplaced)
	errSharded      = engine.Invalid("the filter has shards, and Config.Shards says that it has none")
	errRolledBack   = fmt.Errorf("%w: the server has lost writes of this Build, as after a restart or failover; Build again", ErrLoading)
)

// codes maps the error codes of this package's scripts.
var codes = map[string]error{
	"NOFILTER":     ErrNoFilter,
	"NOTREADY":     ErrLoading,
	"STAGED":       ErrLoading,
	"DAMAGED":      errDamaged,
	"BADVERSION":   errVersion,
	"REPLACED":     errReplaced,
	"OTHERBACKEND": errOtherBackend,
	"ROLLEDBACK":   errRolledBack,
	"SHARDED":      errSharded,
	"NOMODULE":     fmt.Errorf("%w: Backend is Native, and the server lacks the BF.* commands, or BF.INSERT among them", client.ErrUnsupported),
}

// Backend is a way to store a filter.
type Backend string

const (
	// Native is the server's own BF.* commands: RedisBloom, Redis 8, valkey-bloom or Kvrocks.
	Native Backend = "native"
	// Bitmap is one plain string, hashed on the client. It works on any server.
	Bitmap Backend = "bitmap"
)

// Config describes the filter that Create and Build make. A handle follows
// whatever filter its key holds, as long as Shards agrees.
type Config struct {
	// Capacity is the number of items to make room for, over all shards. One
	// shard takes at most 2^30, and must fit in 512 MB. There is no default.
	Capacity int64
	// ErrorRate is the highest share of absent items that may be called present,
	// from 1e-9 up to, but without, 1. There is no default.
	ErrorRate float64
	// Fixed makes a full filter give ErrFull. By default it grows and keeps its rate.
	Fixed bool
	// Backend forces a back end. The default is Native where the server has it, but
	// for a filter too small for Native to keep its rate: one whose Capacity times
	// ErrorRate is below about 0.05. Forced on such a filter, Native exceeds the rate.
	Backend Backend
	// Shards spreads the filter over so many keys, at most 1024. The default is one key.
	// With shards, WithTTL is ErrInvalid, since a quiet shard would expire alone. Rename, and
	// the Ops of Delete, Expire and their like, which are one command, are ErrUnsupported.
	Shards int
}

const (
	maxCapacity  = 1 << 30 // for one key
	maxShards    = 1024
	minErrorRate = 1e-9
)

func (c Config) shards() int { return max(c.Shards, 1) }

func (c Config) check() error {
	switch most := maxCapacity * int64(c.shards()); {
	case c.Shards < 0 || c.Shards > maxShards:
		return engine.Invalid("Shards is %d, and must be from 0 to %d", c.Shards, maxShards)
	case c.Capacity < 1 || c.Capacity > most:
		return engine.Invalid("Capacity is %d, and must be from 1 to %d", c.Capacity, most)
	case !(c.ErrorRate >= minErrorRate && c.ErrorRate < 1):
		return engine.Invalid("ErrorRate is %v, and must be at least %v and below 1", c.ErrorRate, minErrorRate)
	case c.Backend != "" && c.Backend != Native && c.Backend != Bitmap:
		return engine.Invalid("Backend is %q, and must be Native, Bitmap or empty", string(c.Backend))
	}
	return nil
}
