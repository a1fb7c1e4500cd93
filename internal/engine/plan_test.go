package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
)

func sameRequest(members []*Call) Merged { return Merged{Request: members[0].Request} }

var (
	onOneKey   = &Merge{Limit: 3, Join: sameRequest}
	acrossKeys = &Merge{AcrossKeys: true, Refusable: true, Join: sameRequest}
	renaming   = &Merge{Refusable: true, Renames: true, Join: sameRequest}
	getsAcross = &Merge{AcrossKeys: true, Refusable: true, Join: sameRequest}
)

// parseCalls reads calls such as "set:a get:b". The kinds that start with "ttl" have an expiry.
func parseCalls(text string) (calls []*Call) {
	kinds := map[string]Request{
		"set":    {Command: "set", Merge: acrossKeys},
		"get":    {Command: "get", Merge: getsAcross, Effect: Read},
		"add":    {Command: "pfadd", Merge: onOneKey},
		"hget":   {Command: "hget", Merge: renaming, Effect: Read},
		"del":    {Command: "del"},
		"len":    {Command: "strlen", Effect: Read},
		"raw":    {Command: "raw", Traits: Traits{Opaque: true}},
		"ttl":    {Command: "append", Expiry: Expiry{Renew, 1}},
		"ttladd": {Command: "pfadd", Merge: onOneKey, Expiry: Expiry{Renew, 1}},
		"ttlget": {Command: "get", Expiry: Expiry{Renew, 1}},
		"ttlpop": {Command: "lpop", Expiry: Expiry{Renew, 1}},
		"past":   {Command: "pfadd", Merge: onOneKey, Expiry: Expiry{Until, 1}},
	}
	for word := range strings.FieldsSeq(text) {
		kind, key, _ := strings.Cut(word, ":")
		r := kinds[kind]
		r.Name, r.Key = word, key
		calls = append(calls, &Call{Request: &r})
	}
	return calls
}

// show writes merged commands in parentheses, and packs in brackets.
func show(commands []*Call) string {
	var words []string
	for _, command := range commands {
		switch {
		case command.parts == nil:
			words = append(words, command.Name)
		case command.parts.merge == pack:
			words = append(words, "["+show(command.parts.members)+"]")
		default:
			words = append(words, "("+show(command.parts.members)+")")
		}
	}
	return strings.Join(words, " ")
}

// seasoned returns a Conn whose hooks leave keys alone, and whose server has taken every merge.
func seasoned(topology Topology) *Conn {
	c := &Conn{Topology: topology}
	c.hooks.Store(keysIntact)
	for _, m := range []*Merge{acrossKeys, getsAcross, pack} {
		c.passedTrials.Store(trial{m, false}, true)
		c.passedTrials.Store(trial{m, true}, true)
	}
	return c
}

func TestAForeignMergeIsOnProbation(t *testing.T) {
	conn := new(Conn)
	plan := func(text string) []*Call { return (&Runner{Conn: conn}).plan(parseCalls(text))[0].commands }
	assert.Equal(t, "set:a set:b (add:c add:c)", show(plan("set:a set:b add:c add:c")), "the hooks are unknown")
	assert.Equal(t, "set:a", show(plan(strings.Repeat("set:a ", worthATrip))))

	get := &Request{Command: "get", Key: "k"}
	conn.noteKey(get, redis.NewCmd(t.Context(), "get", "k"))
	assert.Equal(t, "set:a set:b del:c", show(plan("set:a set:b del:c")), "a write follows")
	assert.Len(t, plan(strings.Repeat("set:a ", worthATrip)+"del:c"), 1, "it ends the round trip")
	commands := plan("set:a set:b len:c")
	assert.Equal(t, "(set:a set:b) len:c", show(commands))

	conn.noteMerge(commands[0].parts, nil)
	assert.Equal(t, "(set:a set:b) del:c", show(plan("set:a set:b del:c")))
	synctest.Test(t, func(t *testing.T) {
		conn.noteMerge(commands[0].parts, serverError("ERR unknown command"))
		assert.Equal(t, "set:a set:b", show(plan("set:a set:b")))
		time.Sleep(forbiddenFor + 1)
		assert.Equal(t, "(set:a set:b)", show(plan("set:a set:b")))
		assert.Equal(t, "set:a set:b del:c", show(plan("set:a set:b del:c")))
	})

	conn.noteKey(get, redis.NewCmd(t.Context(), "get", "tenant:k"))
	conn.noteKey(get, redis.NewCmd(t.Context(), "get", "k"))
	assert.Equal(t, "get:a get:b", show(plan("get:a get:b")))
}

func TestWhatMerges(t *testing.T) {
	for _, c := range []struct {
		topology Topology
		want     string
	}{
		{want: "(add:a add:a) add:b add:a"},
		{want: "(add:a add:a add:a) add:a"},
		{want: "(set:a set:b set:a) del:c"},
		{want: "(get:a get:b) len:a"},
		{want: "del:a (get:a get:b)"},
		{want: "add:a ttladd:a"},
		{want: "[(ttladd:a ttladd:a) ttl:b]"},
		{want: "[past:a past:a]"},
		// What the server may refuse is the last to use its keys.
		{want: "set:a set:b len:a"},
		{want: "set:a set:b raw:"},
		{want: "get:a get:b (set:b set:c)"},
		{want: "ttl:a ttl:b len:a"},
		{want: "[ttl:a ttl:a] len:a"},
		{want: "ttlpop:a ttlpop:a len:a"},
		// A removal would let later writes of its script past maxmemory.
		{want: "[ttlpop:a ttlpop:b] [ttl:c ttl:d]"},
		{want: "ttlget:a [ttl:c ttl:d]"},
		// Each merge that renames its command has a witness of its own.
		{want: "hget:a (hget:a hget:a) hget:b (hget:b hget:b)"},
		{want: "hget:a hget:a"},
		{topology: Cluster, want: "set:a set:b (set:{t}a set:{t}b)"},
		{topology: Ring, want: "ttl:a ttl:b [ttl:{t}a ttl:{t}b]"},
	} {
		calls := parseCalls(strings.NewReplacer("(", "", ")", "", "[", "", "]", "").Replace(c.want))
		trips := (&Runner{Conn: seasoned(c.topology)}).plan(calls)
		if assert.Len(t, trips, 1, c.want) {
			assert.Equal(t, c.want, show(trips[0].commands))
		}
	}
}

func TestCallsOfDifferentCallersMergeInAnyOrder(t *testing.T) {
	calls := parseCalls("add:a set:a ttl:x del:a add:b set:b add:a ttladd:a ttladd:a")
	trips := (&Runner{Conn: seasoned(Single), Concurrent: true}).plan(calls)
	assert.Equal(t, "(add:a add:a) (set:a set:b) [ttl:x (ttladd:a ttladd:a)] del:a add:b", show(trips[0].commands))
}

func TestALargePackEndsItsRoundTrip(t *testing.T) {
	var text strings.Builder
	for i := range worthATrip {
		fmt.Fprintf(&text, "ttl:%d ", i)
	}
	calls := parseCalls(text.String() + "len:7 len:8")
	trips := (&Runner{Conn: seasoned(Single)}).plan(calls)
	if assert.Len(t, trips, 2) {
		assert.Len(t, trips[0].commands, 1)
		assert.Equal(t, calls, slices.Concat(trips[0].calls, trips[1].calls))
		assert.Equal(t, "len:7 len:8", show(trips[1].commands))
	}
}

func TestAnEndpointThatEnforcesSlotsMergesByTag(t *testing.T) {
	conn := seasoned(Single)
	conn.learnFrom(t.Context(), new(Request), serverError("CROSSSLOT Keys in request"))
	trips := (&Runner{Conn: conn}).plan(parseCalls("set:a set:b set:{t}a set:{t}b"))
	assert.Equal(t, "set:a set:b (set:{t}a set:{t}b)", show(trips[0].commands))
}

func TestWords(t *testing.T) {
	script, ttl := NewExpiringScript("return 1"), Expiry{Renew, 5}
	for want, r := range map[string]Request{
		"get k":                             {Command: "get", Key: "k"},
		"rename k to":                       {Command: "rename", Key: "k", Others: []string{"to"}},
		"set k v px 5":                      {Command: "set", Key: "k", Args: []any{"v"}, Expiry: ttl, Traits: Traits{TakesExpiry: true}},
		"set k v keepttl":                   {Command: "set", Key: "k", Args: []any{"v"}, Expiry: Expiry{Mode: Keep}, Traits: Traits{TakesExpiry: true}},
		"hset k f v":                        {Command: "hset", Key: "k", Args: []any{"f", "v"}, Expiry: Expiry{Mode: Keep}},
		"evalsha # 1 k renew 5 1 hset  f v": {Command: "hset", Key: "k", Args: []any{"f", "v"}, Expiry: ttl},
		"evalsha # 2 k o renew 5 x":         {Script: script, Key: "k", Others: []string{"o"}, Args: []any{"x"}, Expiry: ttl},
		"smove from k m":                    {Command: "smove", Key: "k", Others: []string{"from"}, Args: []any{KeyRef(1), KeyRef(0), "m"}, Traits: Traits{KeysInArgs: true}},
		"evalsha # 2 k from renew 5 2 1 smove   m": {
			Command: "smove", Key: "k", Others: []string{"from"}, Args: []any{KeyRef(1), KeyRef(0), "m"}, Expiry: ttl, Traits: Traits{KeysInArgs: true},
		},
	} {
		// The second spelling follows one that a hook has edited.
		for range 2 {
			words := new(speller).words(&r, false)
			assert.LessOrEqual(t, len(words), r.maxWords())
			if r.scripted() {
				words[1] = "#"
			}
			assert.Equal(t, want+"\n", fmt.Sprintln(words...))
			clear(words)
		}
	}
}
