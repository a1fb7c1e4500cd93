package lock

import (
	_ "embed"
	"strings"

	"github.com/rediskit/rediskit/internal/engine"
)

var (
	//go:embed clock.lua
	clockLua string
	//go:embed fence.lua
	fenceLua string
	//go:embed acquire_free.lua
	acquireFreeLua string
	//go:embed release_plain.lua
	releasePlainLua string
	//go:embed holders.lua
	holdersLua string
	//go:embed queue.lua
	queueLua string
	//go:embed acquire.lua
	acquireLua string
	//go:embed release.lua
	releaseLua string
	//go:embed renew.lua
	renewLua string
	//go:embed holds.lua
	holdsLua string
	//go:embed limit.lua
	limitLua string
	//go:embed each.lua
	eachLua string
	//go:embed inspect.lua
	inspectLua string

	acquireScript = newScript(clockLua, fenceLua, acquireFreeLua, holdersLua, queueLua, acquireLua)
	releaseScript = newScript(releasePlainLua, clockLua, fenceLua, holdersLua, queueLua, releaseLua)
	renewScript   = newScript(clockLua, fenceLua, holdersLua, renewLua)
	limitScript   = newScript(clockLua, limitLua)
	holdsScript   = engine.NewScript(clockLua, holdersLua, holdsLua)
	inspectScript = engine.NewScript(inspectLua)
)

// script is Lua that defines a function run, in one form that calls it once, and in another
// that calls it for each of many requests. The variable calls says how many there are.
type script struct {
	once, each *engine.Script
	merge      engine.Merge
}

// mergedArgs bounds a merged script to a few hundred calls, or about a millisecond.
const mergedArgs = 600

func newScript(parts ...string) *script {
	source := strings.Join(parts, "")
	s := &script{
		once: engine.NewScript("local calls = 1\n", source, "return run(KEYS, ARGV)"),
		each: engine.NewScript("local calls = table.remove(ARGV) + 0\n", source, eachLua),
	}
	s.merge = engine.Merge{Limit: mergedArgs, AcrossKeys: true, WithHelpers: true, Refusable: true, Topic: shape, Join: s.join}
	return s
}

func (s *script) request(op string, effect engine.Effect, keys []string, args ...any) *engine.Request {
	r := s.once.Request(op, effect, keys, args...)
	r.Merge = &s.merge
	return r
}

// shape is equal for requests with as many keys and arguments, as each.lua needs them.
func shape(r *engine.Request) string {
	return string([]byte{byte(len(r.Others)<<4 | len(r.Args))})
}

func (s *script) join(calls []*engine.Call) engine.Merged {
	first := calls[0]
	keys := make([]string, 0, len(calls)*(1+len(first.Others)))
	args := make([]any, 0, len(calls)*len(first.Args)+1)
	for _, call := range calls {
		keys = append(keys, call.Key)
		keys = append(keys, call.Others...)
		args = append(args, call.Args...)
	}
	args = append(args, len(calls))
	split := func(reply, _ any) bool {
		for i, call := range calls {
			call.SetElement(reply, i)
		}
		return false
	}
	return engine.Merged{Request: s.each.Request(first.Name, first.Effect, keys, args...), Split: split}
}
