package engine

import (
	"hash/maphash"
	"math/bits"

	"github.com/rediskit/rediskit/internal/slot"
)

// Most round trips use each key once. Then no call can overtake another, and none can merge with
// another by its key. To find that out from hashes takes a quarter of the time that a map of the
// keys would, which the benchmark's batch/set and auto/get/cluster cases show.

// mayRepeatKey reports whether two of the calls may use the same key. It errs only towards true.
func mayRepeatKey(calls ...[]*Call) bool {
	n := 0
	for _, part := range calls {
		n += countKeys(part)
	}
	seen := newHashSet(n)
	for _, part := range calls {
		if !seen.addKeys(part) {
			return true
		}
	}
	return false
}

// mayRepeatTag is like mayRepeatKey, for the hash tag of each call's first key.
func mayRepeatTag(calls []*Call) bool {
	seen := newHashSet(len(calls))
	for _, call := range calls {
		if !seen.add(slot.Tag(call.Key)) {
			return true
		}
	}
	return false
}

func countKeys(calls []*Call) (n int) {
	for _, call := range calls {
		if call.parts != nil {
			n += countKeys(call.parts.members)
		} else {
			n += 1 + len(call.Others)
		}
	}
	return n
}

// hashSet is an open-addressed table of the hashes of strings. Zero marks a free place.
type hashSet []uint32

var hashSeed = maphash.MakeSeed()

// newHashSet returns room for n strings.
func newHashSet(n int) hashSet { return make(hashSet, 2<<bits.Len(uint(n))) }

// add reports whether s is certainly new.
func (set hashSet) add(s string) bool {
	hash := maphash.String(hashSeed, s)
	mark := uint32(hash>>32) | 1
	mask := uint64(len(set) - 1)
	at := hash & mask
	for set[at] != 0 {
		if set[at] == mark {
			return false
		}
		at = (at + 1) & mask
	}
	set[at] = mark
	return true
}

// addKeys reports whether all keys of calls are certainly new.
func (set hashSet) addKeys(calls []*Call) bool {
	for _, call := range calls {
		if call.parts != nil {
			if !set.addKeys(call.parts.members) {
				return false
			}
			continue
		}
		if call.Opaque || !set.add(call.Key) {
			return false
		}
		for _, key := range call.Others {
			if !set.add(key) {
				return false
			}
		}
	}
	return true
}
