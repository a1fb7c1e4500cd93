package scan

import (
	"math/bits"

	"github.com/zeebo/xxh3"
)

// seenSet remembers elements by their 128-bit hash. It is 256 open-addressed
// tables that grow one at a time, which takes a third of the memory of a map.
type seenSet struct {
	tables *[256]table
	hashes []xxh3.Uint128 // of the page at hand
}

type table struct {
	slots []xxh3.Uint128 // the zero value marks a free one
	used  int
}

// filter removes from page, in place, the elements that it has been given before.
func (s *seenSet) filter(page []string, width int) []string {
	if s.tables == nil {
		s.tables = new([256]table)
	}
	s.hashes = s.hashes[:0]
	for i := 0; i+width <= len(page); i += width {
		s.hashes = append(s.hashes, xxh3.HashString128(page[i]))
	}
	kept := 0
	for i, h := range s.hashes {
		if !s.tables[byte(h.Lo)].add(h) {
			continue
		}
		if kept != i*width {
			copy(page[kept:kept+width], page[i*width:])
		}
		kept += width
	}
	return page[:kept]
}

func (t *table) add(h xxh3.Uint128) bool {
	if t.used*8 >= len(t.slots)*7 {
		old := t.slots
		t.slots, t.used = make([]xxh3.Uint128, len(old)+len(old)/2+8), 0
		for _, h := range old {
			if h != (xxh3.Uint128{}) {
				t.place(h)
			}
		}
	}
	return t.place(h)
}

func (t *table) place(h xxh3.Uint128) bool {
	i, _ := bits.Mul64(h.Hi, uint64(len(t.slots)))
	for {
		switch t.slots[i] {
		case xxh3.Uint128{}:
			t.slots[i] = h
			t.used++
			return true
		case h:
			return false
		}
		if i++; i == uint64(len(t.slots)) {
			i = 0
		}
	}
}
