package merge

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/internal/engine"
)

func TestEachMemberGetsItsOwnResult(t *testing.T) {
	const one, zero = int64(1), int64(0)
	for name, c := range map[string]struct {
		merge          *engine.Merge
		command        string
		members        [][]any // the key, and the arguments
		sent           string
		reply, checked any
		want           string
	}{
		"gets":                               {Gets, "get", [][]any{{"a"}, {"b"}, {"a"}}, "mget a [b]", []any{"1", "2"}, nil, "1 2 1"},
		"gets with a miss that is confirmed": {Gets, "get", [][]any{{"a"}, {"b"}}, "mget a [b]", []any{"1", nil}, one, "1 <nil>"},
		"gets with a key of another type":    {Gets, "get", [][]any{{"a"}, {"b"}}, "mget a [b]", []any{"1", nil}, int64(2), "1 alone"},
		"gets with a miss and no check":      {Gets, "get", [][]any{{"a"}, {"b"}}, "mget a [b]", []any{nil, "2"}, nil, "alone 2"},
		"lookups":                            {Lookups("hmget"), "hget", [][]any{{"h", "f"}, {"h", "g"}, {"h", "f"}}, "hmget h [f g]", []any{"1", nil}, nil, "1 <nil> 1"},
		"sets":                               {Sets, "set", [][]any{{"a", "1"}, {"b", "2"}}, "mset a [a 1 b 2]", "OK", nil, "<nil> <nil>"},
		"increments": {
			Increments(1), "hincrby", [][]any{{"h", "f", one}, {"h", "f", zero}, {"h", "f", int64(5)}}, "hincrby h [f 6]", int64(16), nil, "11 11 16",
		},
		"decrements of a huge counter": {
			Increments(-1), "incrby", [][]any{{"n", -one}, {"n", -one}}, "incrby n [-2]", "9007199254740993", nil, "9007199254740994 9007199254740993",
		},
		"pushes": {Pushes(), "rpush", [][]any{{"l", "a", "b"}, {"l", "c"}}, "rpush l [a b c]", int64(4), nil, "3 4"},
		"pops":   {Pops(), "lpop", [][]any{{"l"}, {"l"}, {"l"}}, "lpop l [3]", []any{"a", "b"}, nil, "a b <nil>"},
		"adds": {
			SetAdds, "sadd", [][]any{{"s", "new", "old"}, {"s", "new"}, {"s", "x", "x"}},
			"<nil> s [smismember sadd 1 new old new x x]", []any{zero, one, zero, zero, zero}, nil, "1 0 1",
		},
		"removes with a score of 0": {
			SortedRemoves, "zrem", [][]any{{"z", "a"}, {"z", "a"}, {"z", "b"}}, "<nil> z [zmscore zrem 1 a a b]", []any{"0", "0", nil}, nil, "1 0 0",
		},
		"a reply that is too short": {Bits, "setbit", [][]any{{"b", 1, 1}, {"b", 2, 1}}, "<nil> b [1 1 2 1]", []any{zero}, nil, "0 failed"},
	} {
		var members []*engine.Call
		for _, words := range c.members {
			members = append(members, &engine.Call{Request: &engine.Request{Command: c.command, Key: words[0].(string), Args: words[1:]}})
		}
		merged := c.merge.Join(members)
		assert.Equal(t, c.sent, fmt.Sprintf("%v %v %v", merged.Request.Command, merged.Request.Key, merged.Request.Args), name)

		merged.Split(c.reply, c.checked)
		var results []string
		for _, member := range members {
			switch {
			case member.Err == nil:
				results = append(results, fmt.Sprint(member.Reply))
			case engine.Transient(member.Err):
				results = append(results, "alone")
			default:
				results = append(results, "failed")
			}
		}
		assert.Equal(t, c.want, strings.Join(results, " "), name)
	}
}

func TestOnlySmallIncrementsOfOneSignAreSummed(t *testing.T) {
	assert.Same(t, Increments(0), Increments(1<<39))
	assert.NotSame(t, Increments(1), Increments(-1))
	assert.Nil(t, Increments(1<<40))
	assert.Nil(t, Increments(math.MinInt64))
}
