package integration

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// Callers that share keys through Auto have no order to compare with. So these tests look for
// one: an order of the calls, each within its own time, in which a model gives the same results.

// modelKey is what the model holds at one key. Members and fields are the numbers 0 and 1.
type modelKey struct {
	kind    string // empty while the key does not exist
	present [2]bool
	numbers [2]int64
	list    string
}

func (k *modelKey) put(i int, number int64) (added int) {
	if !k.present[i] {
		added = 1
	}
	k.present[i] = true
	k.numbers[i] = number
	return added
}

func (k *modelKey) remove(i int) (removed int) {
	if k.present[i] {
		removed = 1
	}
	k.present[i] = false
	k.numbers[i] = 0
	if k.present == [2]bool{} {
		k.kind = ""
	}
	return removed
}

func (k *modelKey) get(i int) string {
	if !k.present[i] {
		return describe(0, client.ErrNotFound)
	}
	return describe(k.numbers[i], nil)
}

func (k *modelKey) add(i int, delta int64) string {
	sum := k.numbers[i] + delta
	if (sum < k.numbers[i]) != (delta < 0) {
		return describe(0, client.ErrOverflow)
	}
	k.put(i, sum)
	return describe(sum, nil)
}

// modelCall is an Op, and what it does to the model.
type modelCall struct {
	key   string
	step  step
	apply func(k *modelKey) string
}

// callsOn returns the calls that d can make on a key of the given kind.
func callsOn(kind string, d draw) (calls []modelCall) {
	i := int(d.n % 2)
	member := programMembers[i]
	done := describe(struct{}{}, nil)
	read := func(s step, apply func(k *modelKey) string) {
		calls = append(calls, modelCall{d.key, s, func(k *modelKey) string {
			if k.kind != "" && k.kind != kind {
				return describe(0, client.ErrWrongType)
			}
			return apply(k)
		}})
	}
	write := func(s step, apply func(k *modelKey) string) {
		read(s, func(k *modelKey) string {
			k.kind = kind
			return apply(k)
		})
	}
	switch kind {
	case "value":
		read(stepOf(d.value().GetOp()), func(k *modelKey) string { return k.get(0) })
		write(stepOf(d.value().IncrByOp(d.delta)), func(k *modelKey) string { return k.add(0, d.delta) })
		calls = append(calls, modelCall{d.key, stepOf(d.value().SetOp(d.number)), func(k *modelKey) string {
			*k = modelKey{kind: kind}
			k.put(0, d.number)
			return done
		}})
	case "hash":
		read(stepOf(d.hash().GetOp(member)), func(k *modelKey) string { return k.get(i) })
		write(stepOf(d.hash().IncrByOp(member, d.delta)), func(k *modelKey) string { return k.add(i, d.delta) })
		write(stepOf(d.hash().RemoveOp(member)), func(k *modelKey) string { return describe(k.remove(i), nil) })
		write(stepOf(d.hash().SetOp(member, d.number)), func(k *modelKey) string {
			k.put(i, d.number)
			return done
		})
	case "set":
		read(stepOf(d.set().ContainsOp(member)), func(k *modelKey) string { return describe(k.present[i], nil) })
		write(stepOf(d.set().AddOp(member)), func(k *modelKey) string { return describe(k.put(i, 0), nil) })
		write(stepOf(d.set().AddOp("m0", "m1")), func(k *modelKey) string { return describe(k.put(0, 0)+k.put(1, 0), nil) })
		write(stepOf(d.set().RemoveOp(member)), func(k *modelKey) string { return describe(k.remove(i), nil) })
		write(stepOf(d.set().RemoveOp("m0", "m1")), func(k *modelKey) string { return describe(k.remove(0)+k.remove(1), nil) })
	case "sorted":
		read(stepOf(d.sorted().ScoreOp(member)), func(k *modelKey) string { return k.get(i) })
		write(stepOf(d.sorted().AddOp(member, float64(d.n))), func(k *modelKey) string { return describe(k.put(i, d.n) == 1, nil) })
		write(stepOf(d.sorted().IncrByOp(member, float64(d.delta))), func(k *modelKey) string { return k.add(i, d.delta) })
		write(stepOf(d.sorted().RemoveOp("m0", "m1")), func(k *modelKey) string { return describe(k.remove(0)+k.remove(1), nil) })
	case "bits":
		read(stepOf(d.bits().GetOp(int64(i))), func(k *modelKey) string { return describe(k.present[i], nil) })
		write(stepOf(d.bits().SetOp(int64(i), d.delta > 0)), func(k *modelKey) string {
			before := k.present[i]
			k.present[i] = d.delta > 0
			return describe(before, nil)
		})
	case "list":
		read(stepOf(d.list().RangeOp(0, -1)), func(k *modelKey) string { return describe(strings.Fields(k.list), nil) })
		write(stepOf(d.list().PushOp(bound.Back, d.members...)), func(k *modelKey) string {
			k.list += strings.Join(d.members, " ") + " "
			return describe(len(strings.Fields(k.list)), nil)
		})
	}
	return calls
}

var keyModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := map[string][]porcupine.Operation{}
		for _, op := range history {
			key := op.Input.(modelCall).key
			byKey[key] = append(byKey[key], op)
		}
		return slices.Collect(maps.Values(byKey))
	},
	Init: func() any { return modelKey{} },
	Step: func(state, input, output any) (bool, any) {
		k := state.(modelKey)
		result := input.(modelCall).apply(&k)
		return result == output, k
	},
}

// sharedCalls plans what one caller does. All callers go through the same kinds of call at
// about the same time, so that they merge, and a few of each turn stray to a key of another type.
func sharedCalls(e *env, c *client.Client, caller uint64) (calls []modelCall) {
	turns := rand.New(rand.NewPCG(1, 0))
	own := rand.New(rand.NewPCG(2, caller))
	rules := []expiry{{}, {}, {renew: time.Hour}, {renew: redis.KeepTTL}, {ifNone: time.Hour}, {deadline: time.Unix(1<<33, 0)}}
	numbers := []int64{0, 1<<53 - 3}
	if e.Has(harness.Overflows) {
		numbers = append(numbers, math.MaxInt64-4, math.MinInt64+4)
	}
	for range 80 {
		kind := oneOf(turns, []string{"value", "value", "hash", "hash", "set", "sorted", "bits", "list"})
		keys := keysOf(kind)
		d := draw{c: c, rule: oneOf(turns, rules), n: own.Int64N(4), number: oneOf(own, numbers), delta: own.Int64N(7) - 3}
		d.members = []string{fmt.Sprint(caller), "x"}[:1+own.IntN(2)]
		if kind != "bits" && own.IntN(8) == 0 { // bits are a string, which the model leaves out
			keys = keysOf("any")
		}
		d.key = oneOf(own, keys[:len(keys)-turns.IntN(2)])
		choices := callsOn(kind, d)
		call := oneOf(turns, choices)
		if own.IntN(4) == 0 {
			call = oneOf(own, choices)
		}
		calls = append(calls, call)
	}
	return calls
}

// sharedHistory runs the callers through one Auto, and records when each call began and ended.
func sharedHistory(e *env) []porcupine.Operation {
	const callers = 12
	// Calls meet in Auto while a round trip is under way.
	e.rdb.AddHook(around(func(_ []redis.Cmder, send func() error) error {
		time.Sleep(200 * time.Microsecond)
		return send()
	}))
	auto := pipeline.Auto(e.c)
	plans := make([][]modelCall, callers)
	for caller := range plans {
		plans[caller] = sharedCalls(e, auto, uint64(caller))
	}
	var clock atomic.Int64
	histories := make([][]porcupine.Operation, callers)
	// The callers wait for each other after a few calls, which keeps the search for an order short.
	for first := 0; first < len(plans[0]); first += 2 {
		var wg sync.WaitGroup
		for caller, plan := range plans {
			wg.Go(func() {
				for _, call := range plan[first : first+2] {
					began := clock.Add(1)
					result := call.step.run()
					histories[caller] = append(histories[caller], porcupine.Operation{Input: call, Output: result, Call: began, Return: clock.Add(1)})
				}
			})
		}
		wg.Wait()
	}
	return slices.Concat(histories...)
}

func checkHistory(history []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(keyModel, history, time.Minute)
}

func TestAutoOnSharedKeysIsLinearizable(t *testing.T) {
	// go-redis's cache may answer with an older value, to hand-written calls too.
	on(t, slices.DeleteFunc(targetNames(), func(name string) bool { return name == "cached" }), func(e *env) {
		sent := watch(e.c)
		history := sharedHistory(e)
		assert.Equal(e, porcupine.Ok, checkHistory(history))
		assert.Less(e, sent.commands.Load(), int64(len(history)), "nothing has merged")
	})
}

func TestAWriteThatRunsTwiceIsNotLinearizable(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		e.rdb.AddHook(sendTwice)
		assert.Equal(e, porcupine.Illegal, checkHistory(sharedHistory(e)))
	})
}
