package bloom

import (
	"errors"
	"slices"

	"github.com/rediskit/rediskit/internal/handle"
)

// batch is the encoded items of a bulk call, and their results.
type batch struct {
	data              []string
	flags             []bool
	digests, gathered []digest // only for windows
}

func (b *batch) hash() {
	b.digests = make([]digest, len(b.data))
	for i, data := range b.data {
		b.digests[i] = digestOf(data)
	}
}

func (b *batch) all() []int32 {
	indexes := make([]int32, len(b.data))
	for i := range indexes {
		indexes[i] = int32(i)
	}
	return indexes
}

// A pass bounds the memory of a bulk call. Each may move the whole filter, and a longer
// one misses the caches more. An add moves it three times, so its passes are longer.
const (
	addPass, lookupPass = 1 << 21, 1 << 20 // items
	passBytes           = 64 << 20
)

// inPasses encodes items and passes them to run, a pass at a time. A full filter
// does not stop it, since later items may be present or lie in another shard.
func inPasses[T any](a *action, coder *handle.Coder[T], items []T, run func(data []string, flags []bool) error) ([]bool, error) {
	var full error
	passItems := lookupPass
	if a.add {
		passItems = addPass
	}
	flags, data := make([]bool, len(items)), make([]string, 0, min(len(items), passItems))
	for start, bytes := 0, 0; start < len(items); start, data, bytes = start+len(data), data[:0], 0 {
		for _, item := range items[start:min(start+passItems, len(items))] {
			encoded, err := coder.Encode(item)
			if err != nil {
				return nil, err
			}
			if data, bytes = append(data, encoded), bytes+len(encoded); bytes >= passBytes {
				break
			}
		}
		if err := run(data, flags[start:start+len(data)]); errors.Is(err, ErrFull) {
			full = err
		} else if err != nil {
			return nil, err
		}
	}
	return flags, full
}

// testBlocks looks items up in what the Lua function blocks has returned.
func (b *batch) testBlocks(items []int32, digests []digest, data string) error {
	h, err := parseHeader(data[:min(headerSize, len(data))])
	if err != nil {
		return err
	}
	data = data[headerSize:]
	for _, l := range h.plan[:h.layers] {
		if len(data) < len(items)*int(l.blockSize) {
			return errDamaged
		}
		for n, i := range items {
			b.flags[i] = l.has(data, digests[n]) || b.flags[i]
			data = data[l.blockSize:]
		}
	}
	return nil
}

// gather returns the digests of items, until its next call. They lie far apart, and
// a loop that only copies lets the processor fetch many at once.
func (b *batch) gather(items []int32) []digest {
	b.gathered = slices.Grow(b.gathered[:0], len(items))[:len(items)]
	for n, i := range items {
		b.gathered[n] = b.digests[i]
	}
	return b.gathered
}

func (b *batch) count(items []int32) (n int) {
	for _, i := range items {
		if b.flags[i] {
			n++
		}
	}
	return n
}

// distinct removes from items, in place, all but the first of each digest.
func (b *batch) distinct(items []int32) []int32 {
	seen := make(map[digest]struct{}, len(items))
	return slices.DeleteFunc(items, func(i int32) bool {
		before := len(seen)
		seen[b.digests[i]] = struct{}{}
		return len(seen) == before
	})
}
