package bloom

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"sort"
	"sync"

	"github.com/rediskit/rediskit/internal/engine"
	"github.com/rediskit/rediskit/internal/window"
)

// layer is one Bloom filter within a bitmap: blocks, each of which holds all the
// bits of its items.
type layer struct {
	blocks    uint32
	blockSize uint32 // in bytes: 64, 128 or 256
	capacity  uint32
	probes    uint32 // bits for each item
}

func (l layer) size() int64 { return int64(l.blocks) * int64(l.blockSize) }

// falsePositives bounds the rate of l when it holds items. Blocks fill unevenly,
// so it weighs the rate of each load by its Poisson probability.
func (l layer) falsePositives(items float64) float64 {
	mean := items / float64(l.blocks)
	if mean == 0 {
		return 0
	}
	// It takes each probe to have its own share of the block, which can only be worse.
	stays := 1 - float64(l.probes)/float64(8*l.blockSize)
	spread, rate := 12*math.Sqrt(mean)+12, 0.0
	for load := math.Floor(max(mean-spread, 1)); load < mean+spread; load++ {
		logFactorial, _ := math.Lgamma(load + 1)
		rate += math.Exp(load*math.Log(mean) - mean - logFactorial + float64(l.probes)*math.Log1p(-math.Pow(stays, load)))
	}
	return rate
}

// spare estimates, from the bits that are set, how many more items some blocks of l take before
// they hold clearly more than their share of its capacity. rate bounds the rate of l.
func (l layer) spare(blocks []byte, rate float64) int64 {
	set := 0
	for at := 0; at < len(blocks); at += 8 {
		set += bits.OnesCount64(binary.LittleEndian.Uint64(blocks[at:]))
	}
	count := float64(len(blocks)) / float64(l.blockSize)
	perItem := 1 - math.Pow(1-1/float64(8*l.blockSize), float64(l.probes)) // of a block's bits
	held := -count * math.Log1p(-float64(set)/float64(8*len(blocks))) / perItem
	// The estimate includes the items that were taken for present, and the capacity does not.
	share := float64(l.capacity) / (1 - rate) * count / float64(l.blocks)
	return int64(max(withChance(share)-held, 0))
}

// withChance returns the most items that fall, by chance, in a window whose share is so many.
func withChance(share float64) float64 { return share + 6*math.Sqrt(share) + 6 }

// blocksForUnevenFill returns the blocks that l needs to keep its rate when bulk adds race. They
// can fill nearly all windows as far as spare allows, and leave the last ones short.
func (l layer) blocksForUnevenFill() uint32 {
	if l.size() <= window.Size {
		return l.blocks
	}
	share := float64(l.capacity) * window.Size / float64(l.size())
	wanted := float64(l.blocks) * withChance(share) / share
	fitting := float64((maxBytes - 1<<20) / l.blockSize)
	return max(l.blocks, uint32(min(wanted, fitting)))
}

const (
	maxBytes = 512 << 20 // of one string

	// A growing filter gives its first layer this share of the error rate, and each
	// later one laterShare of what is left. The sum stays below the whole.
	firstShare, laterShare = 0.7, 0.2
)

// sizeLayer returns a small layer that keeps rate at capacity. Its size is past
// maxBytes if there is none.
func sizeLayer(capacity int64, rate float64) layer {
	// An item that is taken for present sets no bit and is not counted, so the
	// counted ones set more bits than random ones would.
	items := float64(capacity) * (1 + rate)
	classic := -items * math.Log(rate) / (math.Ln2 * math.Ln2) / 8
	l := layer{capacity: uint32(capacity)}
	// Larger blocks fill more evenly, and cost more to read.
	for l.blockSize = 64; ; l.blockSize *= 2 {
		best := layer{blocks: math.MaxUint32}
		ideal := uint32(min(max(-math.Log2(rate), 1), 40))
		for l.probes = ideal * 2 / 3; l.probes <= ideal; l.probes++ {
			// Each probe costs time, so one more must save 2.5% of the memory.
			if l.blocks = l.fewestBlocks(items, rate, classic); l.probes > 0 && float64(l.blocks) < 0.975*float64(best.blocks) {
				best = l
			}
		}
		if float64(best.size()) <= 1.25*classic+1024 || l.blockSize == 256 {
			best.blocks = best.blocksForUnevenFill()
			// With a prime number of blocks, items that crowd part of one layer spread
			// evenly over the next.
			for best.blocks > 64 && !big.NewInt(int64(best.blocks)).ProbablyPrime(0) {
				best.blocks++
			}
			return best
		}
	}
}

func (l layer) fewestBlocks(items, rate, classicBytes float64) uint32 {
	least := max(uint32(classicBytes/float64(l.blockSize)), 1)
	return least + uint32(sort.Search(int(3*least+64), func(more int) bool {
		l.blocks = least + uint32(more)
		// The fewer the blocks, the further one filter can stray from the mean.
		return l.falsePositives(items)*(1+8/math.Sqrt(float64(l.blocks))) <= rate
	}))
}

// planLayers returns all the layers that one key may come to have. They are
// stored with the filter, so that a script can grow it without arithmetic.
func planLayers(capacity int64, rate float64, fixed bool) ([]layer, error) {
	share := firstShare
	if fixed {
		share = 1
	}
	plan := []layer{sizeLayer(capacity, rate*share)}
	used := headerSize + plan[0].size()
	if used > maxBytes {
		return nil, engine.Invalid("%d items at rate %v need %d MB, and one key holds 512: use more Shards", capacity, rate, used>>20)
	}
	for left := rate * (1 - share); !fixed && len(plan) < maxLayers; left *= 1 - laterShare {
		// Small layers are cheap, and each layer slows every lookup.
		last, factor := plan[len(plan)-1], int64(2)
		if last.size() < 1<<20 {
			factor = 4
		}
		items := min(max(int64(last.capacity)*factor, 256), maxCapacity)
		next := sizeLayer(items, left*laterShare)
		if free := maxBytes - used; next.size() > free {
			// The last layer takes what room is left, if that is worth having.
			if items = items * free / next.size() * 98 / 100; free > 1<<20 {
				if next = sizeLayer(items, left); next.size() <= free {
					plan = append(plan, next)
				}
			}
			break
		}
		plan, used = append(plan, next), used+next.size()
	}
	return plan, nil
}

// plans remembers recent plans: making one takes milliseconds, and a Rolling
// needs its own for every add.
var plans struct {
	sync.RWMutex
	known map[Config]header
}

// blank returns the header of an empty key of a filter, without its id.
func (c Config) blank() (header, error) {
	plans.RLock()
	h, ok := plans.known[c]
	plans.RUnlock()
	if ok {
		return h, nil
	}

	plan, err := planLayers(c.shardCapacity(), c.ErrorRate, c.Fixed)
	if err != nil {
		return header{}, err
	}
	h = header{state: ready, layers: 1, room: int64(plan[0].capacity), rate: c.ErrorRate, shards: c.shards(), plan: plan}
	plans.Lock()
	defer plans.Unlock()
	if plans.known == nil || len(plans.known) >= 1024 {
		plans.known = make(map[Config]header)
	}
	plans.known[c] = h
	return h, nil
}

// shardCapacity leaves room for the chance that a shard gets more than its share.
func (c Config) shardCapacity() int64 {
	if c.Shards <= 1 {
		return c.Capacity
	}
	share := float64(c.Capacity) / float64(c.Shards)
	return min(int64(share+5*math.Sqrt(share))+5, maxCapacity)
}
