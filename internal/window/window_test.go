package window

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlan(t *testing.T) {
	for name, c := range map[string]struct {
		at       []uint32
		itemCost int
		dense    []Window
		sparse   []int32
	}{
		"no items":            {nil, overhead, nil, nil},
		"too cheap to gather": {[]uint32{9, 5}, 1, nil, []int32{0, 1}},
		"one window":          {[]uint32{9, 5}, overhead, []Window{{5, 5, []int32{0, 1}}}, []int32{}},
		"a window and an item far off": {
			[]uint32{Size - 1, 5 * Size, Size - 2}, overhead, []Window{{Size - 2, 2, []int32{0, 2}}}, []int32{1},
		},
	} {
		dense, sparse := Plan(c.at, c.itemCost)
		assert.Equal(t, c.dense, dense, name)
		assert.Equal(t, c.sparse, sparse, name)
	}
}
