package bloom

import (
	"errors"
	"iter"
	"slices"

	"github.com/rediskit/rediskit/internal/handle"
)

// batch is the encoded items of a bulk call, and their results.
type batch struct {
	data    []string
	flags   []bool
	digests []digest // only for windows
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
	for start := 0; start < len(items); start += len(data) {
		data = data[:0]
		bytes := 0
		for _, item := range items[start:min(start+passItems, len(items))] {
			encoded, err := coder.Encode(item)
			if err != nil {
				return nil, err
			}
			data = append(data, encoded)
			bytes += len(encoded)
			if bytes >= passBytes {
				break
			}
		}
		err := run(data, flags[start:start+len(data)])
		if errors.Is(err, ErrFull) {
			full = err
		} else if err != nil {
			return nil, err
		}
	}
	return flags, full
}

// testBlocks looks items up in what the Lua function blocks has returned.
func testBlocks(flags []bool, digests []digest, data string) error {
	h, err := parseHeader(data[:min(headerSize, len(data))])
	if err != nil {
		return err
	}
	data = data[headerSize:]
	for _, l := range h.plan[:h.layers] {
		if len(data) < len(digests)*int(l.blockSize) {
			return errDamaged
		}
		for i, d := range digests {
			flags[i] = l.has(data, d) || flags[i]
			data = data[l.blockSize:]
		}
	}
	return nil
}

// digestsOf yields items with their digests. These lie far apart, so it first copies some in
// a loop that lets the processor fetch many at once; the bulk cases of the benchmark show it.
func (b *batch) digestsOf(items []int32) iter.Seq2[int32, digest] {
	return func(yield func(int32, digest) bool) {
		var gathered [256]digest
		for some := range slices.Chunk(items, len(gathered)) {
			for n, i := range some {
				gathered[n] = b.digests[i]
			}
			for n, i := range some {
				if !yield(i, gathered[n]) {
					return
				}
			}
		}
	}
}
