package scan

import "github.com/zeebo/xxh3"

// seenSet remembers elements by 104 bits of their hash: 8 pick one of its tables, and
// 96 are stored. Among a billion elements, two collide in one scan of 10^13. The tables
// are open-addressed and grow one at a time, in a quarter of the memory of a map.
type seenSet struct {
	tables *[256]table
	hashes []xxh3.Uint128 // of the page at hand
}

type table struct {
	slots []fingerprint // the zero value marks a free one
	used  int
}

type fingerprint struct{ a, b, c uint32 }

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
		if !s.tables[byte(h.Lo)].add(fingerprint{uint32(h.Hi >> 32), uint32(h.Hi), uint32(h.Lo >> 32)}) {
			continue
		}
		if kept != i*width {
			copy(page[kept:kept+width], page[i*width:])
		}
		kept += width
	}
	return page[:kept]
}

func (t *table) add(f fingerprint) bool {
	if t.used*8 >= len(t.slots)*7 {
		old := t.slots
		t.slots, t.used = make([]fingerprint, len(old)+len(old)/3+8), 0
		for _, f := range old {
			if f != (fingerprint{}) {
				t.place(f)
			}
		}
	}
	return t.place(f)
}

func (t *table) place(f fingerprint) bool {
	for i := int(uint64(f.a) * uint64(len(t.slots)) >> 32); ; i++ {
		if i == len(t.slots) {
			i = 0
		}
		switch t.slots[i] {
		case fingerprint{}:
			t.slots[i] = f
			t.used++
			return true
		case f:
			return false
		}
	}
}
