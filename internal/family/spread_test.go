package family

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeysAreGroupedByTheirTags(t *testing.T) {
	s := Spread{Keys: []string{"{a}1", "b", "{a}2", "{b}1", "c"}}
	assert.Equal(t, [][]int{{0, 2}, {1, 3}, {4}}, s.byTag([]int{0, 1, 2, 3, 4}))
}

func TestGroupsAreBounded(t *testing.T) {
	half := func(int) int { return commandBytes / 2 }
	for name, c := range map[string]struct {
		spread       Spread
		groups, want [][]int
	}{
		"no keys":  {Spread{Limit: 2}, [][]int{{}}, [][]int{}},
		"by count": {Spread{Limit: 2}, [][]int{{0, 1, 2}, {3}}, [][]int{{0, 1}, {2}, {3}}},
		"by bytes": {Spread{Limit: 9, Bytes: half}, [][]int{{0, 1, 2, 3}}, [][]int{{0, 1}, {2, 3}}},
	} {
		assert.Equal(t, c.want, c.spread.bounded(c.groups), name)
	}
}
