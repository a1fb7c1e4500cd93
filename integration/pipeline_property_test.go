package integration

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// A programRunner sends steps, which c has made, and gives the result of each under its name.
type programRunner func(c *client.Client, steps []step) []string

func oneByOne(_ *client.Client, steps []step) (results []string) {
	for _, s := range steps {
		results = append(results, s.name+": "+s.run())
	}
	return results
}

func inBatches(length int) programRunner {
	return func(c *client.Client, steps []step) []string {
		b := pipeline.NewBatch(c)
		var futures []func() string
		for _, s := range steps {
			futures = append(futures, s.queue(b))
			if b.Len() == length {
				_ = b.Exec(ctx) // each future has its own error
			}
		}
		_ = b.Exec(ctx)
		return resultsOf(steps, futures)
	}
}

func inABatcher(c *client.Client, steps []step) []string {
	b := pipeline.NewBatcher(c, pipeline.BatcherOptions{MaxOps: 17})
	var futures []func() string
	for _, s := range steps {
		futures = append(futures, s.submit(b))
	}
	_ = b.Close(ctx) // each future has its own error
	return resultsOf(steps, futures)
}

func resultsOf(steps []step, futures []func() string) (results []string) {
	for i, s := range steps {
		results = append(results, s.name+": "+futures[i]())
	}
	return results
}

// programRunners are the ways to compare. Batches of several lengths merge differently, since
// what follows on a key can forbid a merge.
var programRunners = map[string]programRunner{
	"one batch": inBatches(programLength), "short batches": inBatches(7), "batcher": inABatcher, "auto": oneByOne,
}

const programSeeds = 6

// compareRunners runs each program directly, and then in every way on keys of its own. The
// programs run at the same time, so that Auto has calls to share. reader sees what they leave.
func compareRunners(e *env, reader *client.Client, r repertoire) {
	auto := pipeline.Auto(e.c)
	var wg sync.WaitGroup
	for seed := range uint64(programSeeds) {
		wg.Go(func() {
			prefix := fmt.Sprint("direct", seed, ":")
			direct := e.c.WithPrefix(prefix)
			want := oneByOne(direct, program(e, direct, r, seed))
			wantLeft := contents(reader.WithPrefix(prefix))
			for name, run := range programRunners {
				prefix := fmt.Sprint(name, seed, ":")
				c := auto.WithPrefix(prefix)
				assert.Equal(e, want, run(c, program(e, c, r, seed)), prefix)
				assert.Equal(e, wantLeft, contents(reader.WithPrefix(prefix)), prefix)
			}
		})
	}
	wg.Wait()
}

func TestEveryWayOfCallingGivesTheSameResults(t *testing.T) {
	everywhere(t, func(e *env) { compareRunners(e, e.c, fullRepertoire()) })
}

// loadProgramScripts makes the server of c's keys know the scripts, as one in use does.
func loadProgramScripts(e *env, c *client.Client) {
	for seed := range uint64(programSeeds) {
		inABatcher(c, program(e, c, plainRepertoire(), seed))
	}
}

func TestEveryWayOfCallingGivesTheSameResultsUnderAnACL(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	admin := client.New(s.Admin)
	loadProgramScripts(onServer(t, at(s.Addr)), admin)
	for user, rules := range map[string][]any{
		"no-merged-commands": {"~*", "+@all", "-mget", "-mset", "-msetex", "-hmget", "-smismember", "-zmscore", "-bitfield", "-bitfield_ro"},
		"no-exists":          {"~*", "+@all", "-exists"},
		"no-scripts":         {"~*", "+@all", "-@scripting"},
		"not-every-write":    {"~*", "+@all", "-hincrby", "-lpush", "-zadd", "-srem"},
		"not-every-key":      {"~*0", "%R~*1", "+@all"},
	} {
		t.Run(user, func(t *testing.T) {
			e := onServer(t, redis.UniversalOptions{Addrs: []string{s.Addr}, Username: user, Password: "secret"})
			e.ok(s.Do(append([]any{"acl", "setuser", user, "on", ">secret"}, rules...)...))
			compareRunners(e, admin.WithPrefix(e.c.Key("")), plainRepertoire())
		})
	}
}

// Each program starts in a slot at rest, and goes on while the slot migrates. Its keys from
// before are then on the old node, and the others, with all that it empties, on the new one.
func TestEveryWayOfCallingGivesTheSameResultsInAMigratingSlot(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	auto := pipeline.Auto(e.c)
	const atRest = 100
	var resume, inspect []func()
	for seed := range uint64(programSeeds) {
		direct := e.c.WithPrefix(fmt.Sprint("direct", seed, ":"))
		want := oneByOne(direct, program(e, direct, plainRepertoire(), seed))
		for name, run := range programRunners {
			prefix := fmt.Sprint(name, seed, ":")
			c := auto.WithPrefix(prefix)
			steps := program(e, c, plainRepertoire(), seed)
			oneByOne(c, steps[:atRest])
			resume = append(resume, func() { assert.Equal(e, want[atRest:], run(c, steps[atRest:]), prefix) })
			inspect = append(inspect, func() { assert.Equal(e, contents(direct), contents(c), prefix) })
		}
	}
	e.ok(cluster.Migrate("{k}", sync.OnceFunc(func() { allAtOnce(resume) })))
	allAtOnce(inspect)
}

func allAtOnce(jobs []func()) {
	var wg sync.WaitGroup
	for _, job := range jobs {
		wg.Go(job)
	}
	wg.Wait()
}

// sendTwice is a hook that breaks a client: each round trip runs twice.
var sendTwice = around(func(_ []redis.Cmder, send func() error) error {
	_ = send()
	return send()
})

func TestTheProgramsMergeAndShowAFault(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		sent := watch(e.c)
		var all []string
		for name, run := range map[string]programRunner{"long": inBatches(programLength), "short": inBatches(7), "batcher": inABatcher} {
			sent.commands.Store(0)
			all = nil
			for seed := range uint64(programSeeds) {
				c := e.c.WithPrefix(fmt.Sprint(name, seed, ":"))
				all = append(all, run(c, program(e, c, plainRepertoire(), seed))...)
			}
			assert.Less(e, sent.commands.Load(), int64(len(all)*9/10), name)
		}
		for _, kind := range []error{client.ErrNotFound, client.ErrWrongType, client.ErrOverflow} {
			assert.Contains(e, fmt.Sprint(all), kind.Error())
		}

		results := func(c *client.Client) []string { return inABatcher(c, program(e, c, plainRepertoire(), 0)) }
		want := results(e.c.WithPrefix("sound"))
		e.rdb.AddHook(sendTwice)
		assert.NotEqual(e, want, results(e.c.WithPrefix("broken")))
	})
}

func TestWritesMergeWithEveryKindOfExpiry(t *testing.T) {
	writes := map[string]func(d draw) step{
		"Value.Set":     func(d draw) step { return stepOf(d.value().SetOp(1)) },
		"Value.IncrBy":  func(d draw) step { return stepOf(d.value().IncrByOp(-1)) },
		"Hash.Set":      func(d draw) step { return stepOf(d.hash().SetOp("f", 1)) },
		"Hash.IncrBy":   func(d draw) step { return stepOf(d.hash().IncrByOp("f", 1)) },
		"List.Push":     func(d draw) step { return stepOf(d.list().PushOp(bound.Back, "a", "b")) },
		"Set.Add":       func(d draw) step { return stepOf(d.set().AddOp("a", "b")) },
		"SortedSet.Add": func(d draw) step { return stepOf(d.sorted().AddOp("a", 1)) },
		"BitSet.Set":    func(d draw) step { return stepOf(d.bits().SetOp(3, true)) },
		"HLL.Add":       func(d draw) step { return stepOf(d.hll().AddOp("a")) },
	}
	rules := map[time.Duration]expiry{
		time.Hour: {renew: time.Hour}, 2 * time.Hour: {ifNone: 2 * time.Hour}, 3 * time.Hour: {deadline: time.Now().Add(3 * time.Hour)},
	}
	on(t, []string{"redis", "cluster", "ring"}, func(e *env) {
		must(bound.NewValue[int](e.c, "connect").Exists(ctx)) // it also shows that no hook edits keys
		sent := watch(e.c)
		for name, write := range writes {
			for ttl, rule := range rules {
				for _, keys := range []int{1, 10} {
					d := draw{c: e.c.WithPrefix(fmt.Sprint("{k}", name, ttl, keys)), rule: rule}
					var steps []step
					for i := range 20 {
						d.key = fmt.Sprint("-", i%keys)
						steps = append(steps, write(d))
					}
					sent.commands.Store(0)
					inBatches(programLength)(d.c, steps)
					assert.Less(e, sent.commands.Load(), int64(5), "%s on %d keys, for %v", name, keys, ttl)
					e.near(float64(ttl), float64(10*time.Minute))(d.value().TTL(ctx))
				}
			}
		}
	})
}

func TestAWriteThatCreatesNothingDoesNotUseUpTheExpiry(t *testing.T) {
	everywhere(t, func(e *env) {
		must(bound.NewValue[int](e.c, "connect").Exists(ctx)) // it shows that no hook edits keys
		renewing := bound.NewSortedSet[string](e.c, "renewing").WithTTL(time.Hour)
		once := bound.NewSortedSet[string](e.c, "once").WithTTLIfNone(time.Hour)
		for _, z := range []*bound.SortedSet[string]{renewing, once} {
			b := pipeline.NewBatch(e.c)
			pipeline.Queue(b, z.ChangeScoreOp("a", 1))
			pipeline.Queue(b, z.AddIfHigherOp("b", 2))
			e.ok(b.Exec(ctx))
			e.near(float64(time.Hour), float64(10*time.Minute))(z.TTL(ctx))
		}
	})
}
