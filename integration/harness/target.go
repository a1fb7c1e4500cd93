package harness

import (
	"slices"

	"github.com/redis/go-redis/v9"
)

// Capability is something that not every target can do.
type Capability string

// The capabilities. docs/servers.md has the same table.
const (
	NativeBloom   Capability = "BF.*"
	BitField      Capability = "BITFIELD"
	BitmapStrings Capability = "bitmaps that are strings"
	FieldExpiry   Capability = "hash field expiry"
	GeoExtras     Capability = "GEOHASH and GEOSEARCHSTORE"
	GeoBoxes      Capability = "exact boxes, and limits on stored searches"
	Overflows     Capability = "overflow checks on increments"
	GeoAny        Capability = "GEOSEARCH ANY"
	RedisSketches Capability = "Redis's own HyperLogLog and geo arithmetic"
	Locks         Capability = "locks"
	Channels      Capability = "pub/sub channels"
	OneKeyspace   Capability = "commands across any keys"
)

// Target is a server or topology that the conformance suite runs against.
type Target struct {
	Name  string
	Lacks []Capability
	// Dial returns a go-redis client with default options, through proxy if not nil.
	Dial func(proxy *Proxy) redis.UniversalClient
	URL  string // for client.Open, where one can describe it
}

// Has reports whether t is declared to have c.
func (t *Target) Has(c Capability) bool { return !slices.Contains(t.Lacks, c) }
