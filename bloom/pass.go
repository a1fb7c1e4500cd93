package bloom

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/rediskit/rediskit/internal/handle"
)

// A pass bounds the memory of a bulk call. Each may move the whole filter, and a longer
// one misses the caches more. An add moves it three times, so its passes are longer.
const (
	addPass, lookupPass = 1 << 21, 1 << 20 // items
	passBytes           = 64 << 20
)

// pass is the items that a bulk call works on at one time. A call uses one over and over.
type pass struct {
	batches []batch  // one for each key
	shards  []uint16 // of each item, if there are several keys
	items   int
	most    int
	bytes   int
}

func newPass(keys int) *pass { return &pass{batches: make([]batch, keys)} }

// reset empties p, and makes room for the most items that it is to take.
func (p *pass) reset(most int) {
	*p = pass{batches: p.batches, shards: p.shards[:0], most: most}
	share := most / len(p.batches)
	if len(p.batches) > 1 {
		p.shards = slices.Grow(p.shards, most)
		share += int(5 * math.Sqrt(float64(share))) // by chance, some get more
	}
	for n := range p.batches {
		b := &p.batches[n]
		if cap(b.data) < share {
			b.data = make([]string, 0, share)
		}
		b.data = b.data[:0]
	}
}

func (p *pass) add(data string) {
	b := &p.batches[0]
	if len(p.batches) > 1 {
		n := digestOf(data).shardOf(len(p.batches))
		p.shards = append(p.shards, uint16(n))
		b = &p.batches[n]
	}
	b.data = append(b.data, data)
	p.items++
	p.bytes += len(data)
}

func (p *pass) full() bool { return p.items == p.most || p.bytes >= passBytes }

// run calls work for each key that has items. A full shard does not stop the others.
func (p *pass) run(work func(key int, b *batch) error) error {
	var full atomic.Bool
	var used []int
	for n := range p.batches {
		if len(p.batches[n].data) > 0 {
			used = append(used, n)
		}
	}
	err := eachKey(used, func(n int) error {
		b := &p.batches[n]
		b.flags = perItem(b, b.flags)
		clear(b.flags)
		err := work(n, b)
		if errors.Is(err, ErrFull) {
			full.Store(true)
			return nil
		}
		return err
	})
	if err == nil && full.Load() {
		return ErrFull
	}
	return err
}

// appendFlags appends the results in the order in which the items were added.
func (p *pass) appendFlags(flags []bool) []bool {
	if len(p.batches) == 1 {
		return append(flags, p.batches[0].flags...)
	}
	taken := make([]int, len(p.batches))
	for _, n := range p.shards {
		flags = append(flags, p.batches[n].flags[taken[n]])
		taken[n]++
	}
	return flags
}

// inPasses encodes items, divides them among so many keys, and gives them to work a pass at a
// time. A full filter does not stop it, since later items may be present or lie in another shard.
func inPasses[T any](a *action, coder *handle.Coder[T], items []T, keys int, work func(key int, b *batch) error) ([]bool, error) {
	most := lookupPass
	if a.add {
		most = addPass
	}
	var full error
	p, flags := newPass(keys), make([]bool, 0, len(items))
	for rest := items; len(rest) > 0; rest = rest[p.items:] {
		p.reset(min(len(rest), most))
		for !p.full() {
			data, err := coder.Encode(rest[p.items])
			if err != nil {
				return nil, err
			}
			p.add(data)
		}
		err := p.run(work)
		if errors.Is(err, ErrFull) {
			full = err
		} else if err != nil {
			return nil, err
		}
		flags = p.appendFlags(flags)
	}
	return flags, full
}
