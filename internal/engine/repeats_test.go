package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMayRepeatKey(t *testing.T) {
	merged := func(text string) []*Call {
		members := parseCalls(text)
		return []*Call{{Request: members[0].Request, parts: &parts{members: members}}}
	}
	withOther := func(key, other string) []*Call {
		return []*Call{{Request: &Request{Key: key, Others: []string{other}}}}
	}
	for name, c := range map[string]struct {
		calls [][]*Call
		want  bool
	}{
		"no calls":                   {nil, false},
		"other keys":                 {[][]*Call{parseCalls("set:a get:b"), parseCalls("del:c")}, false},
		"one key in one part":        {[][]*Call{parseCalls("set:a get:b del:a")}, true},
		"one key in two parts":       {[][]*Call{parseCalls("set:a"), parseCalls("get:b del:a")}, true},
		"the empty key twice":        {[][]*Call{parseCalls("set: get:")}, true},
		"unknown keys":               {[][]*Call{parseCalls("set:a raw:b")}, true},
		"a member of a merge":        {[][]*Call{merged("set:a set:b"), parseCalls("get:b")}, true},
		"a merge on keys of its own": {[][]*Call{merged("set:a set:b"), parseCalls("get:c")}, false},
		"a second key":               {[][]*Call{withOther("a", "b"), parseCalls("get:b")}, true},
	} {
		assert.Equal(t, c.want, mayRepeatKey(c.calls...), name)
	}
}

func TestMayRepeatTag(t *testing.T) {
	for text, want := range map[string]bool{
		"get:a get:b":       false,
		"get:a get:a":       true,
		"get:{t}a get:{t}b": true,
		"get:{t}a get:t":    true,
		"get:{t}a get:{u}a": false,
	} {
		assert.Equal(t, want, mayRepeatTag(parseCalls(text)), text)
	}
}

func TestAFullHashSetKnowsAllItsStrings(t *testing.T) {
	const n = 1 << 12
	set := newHashSet(n)
	for i := range n {
		set.add(fmt.Sprint(i))
	}
	for i := range n {
		assert.False(t, set.add(fmt.Sprint(i)))
	}
}
