package integration

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
	"github.com/rediskit/rediskit/scan"
)

// storedState describes both keys of an everyHandle. A filter's bytes are left out, since
// no two filters have the same.
func storedState(e *env, c *client.Client, call handleCall) (state []string) {
	for _, key := range []string{c.Key(mainKey), c.Key(otherKey)} {
		kind := must(e.rdb.Type(ctx, key).Result())
		var content any
		switch {
		case strings.HasPrefix(call.name, "bloom."):
		case kind == "hash":
			content = must(e.rdb.HGetAll(ctx, key).Result())
		case kind != "none":
			content = e.rdb.Dump(ctx, key).Val()
		}
		expires := must(e.rdb.PTTL(ctx, key).Result()) > 0
		state = append(state, fmt.Sprintf("%s %v, expires: %v", kind, content, expires))
	}
	return state
}

// Each write runs on keys that are still on the old node of a migrating slot, and must
// give and leave what it does in a slot at rest.
func TestEveryWriteWithAnExpiryInAMigratingSlot(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	rules := map[string]expiry{
		"WithTTL":       {renew: time.Hour},
		"WithTTLIfNone": {ifNone: time.Hour},
		"WithDeadline":  {deadline: time.Now().Add(time.Hour)},
	}
	// Cluster refuses any script that names a missing key beside others while their slot migrates.
	const needsTempKeys = "BitSet.StoreComplement"
	type trial struct {
		handleCall
		rule            string
		resting, moving *client.Client
	}
	var trials []trial
	for _, call := range expiringCalls {
		for rule := range rules {
			resting := seedFor(e, e.c.WithPrefix("{resting}"), call)
			moving := seedFor(e, e.c.WithPrefix("{moving}"), call)
			trials = append(trials, trial{call, rule, resting, moving})
		}
	}

	e.ok(cluster.Migrate("{moving}", sync.OnceFunc(func() {
		for _, trial := range trials {
			subtest(e, trial.name+" "+trial.rule, func(e *env) {
				want, err := trial.run(bindEvery(trial.resting, rules[trial.rule]))
				e.ok(err)
				got, err := trial.run(bindEvery(trial.moving, rules[trial.rule]))
				if trial.name == needsTempKeys {
					assert.True(e, redis.IsTryAgainError(err), "%v", err)
					return
				}
				e.is(want)(got, err)
			})
		}
	})))
	for _, trial := range trials {
		if trial.name == needsTempKeys { // it was refused whole, and works now
			e.ok(dropped(trial.run(bindEvery(trial.moving, rules[trial.rule]))))
		}
		want := storedState(e, trial.resting, trial.handleCall)
		assert.Equal(t, want, storedState(e, trial.moving, trial.handleCall), "%s %s", trial.name, trial.rule)
	}
}

func TestTheLastElementIsPoppedInAMigratingSlotInEveryWay(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	jobs := func(way sendingWay) *bound.List[string] {
		return bound.NewList[string](e.c, "{moving}"+string(way)).WithTTL(time.Hour)
	}
	for _, way := range sendingWays {
		must(jobs(way).Push(ctx, bound.Back, string(way)))
	}
	e.ok(cluster.Migrate("{moving}", sync.OnceFunc(func() {
		for _, way := range sendingWays {
			e.is(string(way))(sendOp(way, e.c, jobs(way).PopOp(bound.Front)))
		}
	})))
}

func TestKeysMissesNothingSilentlyWhenClusterNodesIsDenied(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	for _, s := range cluster.Servers {
		e.ok(s.Do("acl", "setuser", "app", "on", ">secret", "~*", "+@all", "-cluster|nodes"))
	}
	// Each of these tags lies on another master.
	owners := map[string]*harness.Server{}
	for _, tag := range []string{"{a}", "{b}", "{c}"} {
		owner, _, err := cluster.Owner(tag)
		e.ok(err)
		owners[tag] = owner
		b := pipeline.NewBatch(e.c)
		for _, name := range numbered(tag, 1000) {
			pipeline.Queue(b, bound.NewValue[int](e.c, name).SetOp(1))
		}
		e.ok(b.Exec(ctx))
	}
	restricted := onServer(t, redis.UniversalOptions{Addrs: cluster.Addrs(), Username: "app", Password: "secret"})

	var visited []string
	found := 0
	for name, err := range scan.Keys(ctx, client.New(restricted.rdb).WithPrefix(e.c.Key("")), scan.Options{Count: 10}) {
		if err != nil {
			assert.Regexp(t, `(?i)NOPERM|cluster.nodes`, err.Error())
			return
		}
		found++
		tag := name[:len("{a}")]
		if slices.Contains(visited, tag) {
			continue
		}
		visited = append(visited, tag)
		if len(visited) != 2 {
			continue
		}
		// The keys that are still to come move to the master that is done.
		for last, owner := range owners {
			if !slices.Contains(visited, last) {
				doneFirst := harness.Cluster{Servers: []*harness.Server{owners[visited[0]], owners[tag], owner}}
				e.ok(doneFirst.Migrate(last, func() {}))
			}
		}
	}
	assert.Equal(t, 3000, found, "the scan gave no error")
}
