package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
)

const cacheRoleVariable = "REDISKIT_CACHE_ROLE"

func init() {
	if url, prefix, isChild := strings.Cut(os.Getenv(cacheRoleVariable), " "); isChild {
		missTogether(must(client.Open(ctx, url)).WithPrefix(prefix))
		os.Exit(0)
	}
}

// missTogether is the main function of a process whose 250 callers get one row. Its loader
// ends when its input does.
func missTogether(c *client.Client) {
	const callers = 250
	rows := rowCache(c, func(_ context.Context, ids []int) (map[int]string, error) {
		_, err := io.Copy(io.Discard, os.Stdin)
		return rowsOf(ids), err
	})
	results := make(chan string)
	for range callers {
		go func() { results <- must(rows.Get(ctx, 1)) }()
	}
	for rows.Stats().Misses < callers {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("missed")
	for range callers {
		if row := <-results; row != "row 1" {
			panic(row)
		}
	}
	fmt.Println(rows.Stats().Loads)
}

type cacheProcess struct {
	input  io.Closer
	output io.Reader
	kill   func()
}

// startMissing returns a process of missTogether, whose callers have all missed.
func startMissing(e *env) cacheProcess {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), cacheRoleVariable+"="+e.URL+" "+e.c.Key(""))
	output := bufio.NewReader(must(cmd.StdoutPipe()))
	p := cacheProcess{must(cmd.StdinPipe()), output, sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })}
	e.ok(cmd.Start())
	e.Cleanup(p.kill)
	e.is("missed\n")(output.ReadString('\n'))
	return p
}

func TestCacheLoadsOnceForFourProcesses(t *testing.T) {
	on(t, []string{"redis", "cluster", "miniredis"}, func(e *env) {
		processes := []cacheProcess{startMissing(e), startMissing(e), startMissing(e), startMissing(e)}
		for _, p := range processes {
			e.ok(p.input.Close())
		}
		total := 0
		for _, p := range processes {
			var loads int
			e.is(1)(fmt.Fscan(p.output, &loads))
			total += loads
		}
		assert.Equal(e, 1, total)
	})
}

func TestCacheTakesOverFromAKilledProcessAndNotFromASlowOne(t *testing.T) {
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		p := startMissing(e)
		e.eventually(func() bool { return len(e.keys()) == 1 })
		claim := bound.NewKey(e.c, e.keys()[0])
		rows := rowCache(e.c, new(table).load)
		result := getAside(ctx, e, rows)

		shortest := time.Hour
		e.eventually(func() bool { // until the claim is renewed
			left, _ := claim.TTL(ctx)
			shortest = min(shortest, left)
			return left > shortest
		})
		assert.Zero(e, rows.Stats().Loads)

		p.kill()
		killed := time.Now()
		e.is("row 1")(result())
		e.Logf("the row came %v after the kill", time.Since(killed))
		assert.Less(e, time.Since(killed), 10*time.Second)
	})
}

// The claim is cut, and reaches the server when the row has been read and invalidated.
func TestCacheStoresNothingUnderAClaimThatArrivesLate(t *testing.T) {
	on(t, []string{"redis", "cluster"}, func(e *env) {
		must(rowCache(e.c, new(table).load).Get(ctx, 1)) // so that the server knows the scripts
		held := make(heldLoads)
		c, proxy := e.proxied()
		rows := rowCache(c, held.load)
		e.ok(rows.Invalidate(ctx, 1))
		late := proxy.Arm(harness.Late, "cache-claim")
		result := getAside(ctx, e, rows)
		end := held.next(e)
		e.ok(rows.Invalidate(ctx, 1))
		late.Release()
		received(e, late.Done)
		end("old")
		e.is("old")(result())
		e.is(0)(e.rdb.Exists(ctx, e.c.Key("row:1")).Result())
	})
}

func TestCacheServesWhileRedisIsDown(t *testing.T) {
	t.Parallel()
	e, server := onOwnRedis(t, redis.UniversalOptions{MaxRetries: -1, DialerRetries: 1})
	c, seen := countEvents(e.c)
	answer := make(chan struct{})
	rows := rowCache(c, func(_ context.Context, ids []int) (map[int]string, error) {
		<-answer
		return rowsOf(ids), nil
	})
	server.Kill()

	// All the callers have begun by the time that the first learns of the failure.
	const callers = 100
	var begun, ended sync.WaitGroup
	begun.Add(callers)
	var arrivals sync.Map
	e.rdb.AddHook(afterCommand(func(ctx context.Context, _ redis.Cmder) {
		caller := ctx.Value(callerMark{})
		if _, again := arrivals.LoadOrStore(caller, true); caller != nil && !again {
			begun.Done()
			begun.Wait()
		}
	}))
	for i := range callers {
		ended.Go(func() { e.is("row 1")(rows.Get(context.WithValue(ctx, callerMark{}, i), 1)) })
	}
	e.eventually(func() bool { return rows.Stats().Misses == callers })
	close(answer)
	ended.Wait()
	assert.EqualValues(e, 1, rows.Stats().Loads)
	assert.EqualValues(e, callers, seen.of(cache.RedisFailed))
	assert.EqualValues(e, callers, rows.Stats().RedisFailures)
	e.is(rowsOf(idsBelow(5)))(rows.GetMany(ctx, idsBelow(5)))
	assert.Error(e, rows.Invalidate(ctx, 1))

	e.ok(server.Restart())
	e.eventually(func() bool { return dropped(rows.Get(ctx, 1)) == nil && rows.Stats().Hits > 0 })
}

// afterCommand is a go-redis hook that sees each single command, with its context, when it has run.
type afterCommand func(context.Context, redis.Cmder)

func (afterCommand) DialHook(next redis.DialHook) redis.DialHook { return next }

func (afterCommand) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h afterCommand) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		defer h(ctx, cmd)
		return next(ctx, cmd)
	}
}

// Only this process is cut off, so another's Invalidate succeeds.
func TestCacheSharesNoOlderLoadWhileItIsCutOff(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{MaxRetries: -1, DialerRetries: 1})
	held := make(heldLoads)
	c, proxy := e.proxied()
	proxy.Close()
	rows := rowCache(c, held.load)

	before := getAside(ctx, e, rows)
	endOld := held.next(e)
	e.ok(rowCache(e.c, held.load).Invalidate(ctx, 1))
	after := getAside(ctx, e, rows)
	e.eventually(func() bool { return rows.Stats().Misses == 2 })
	endOld("old")
	e.is("old")(before())
	endNew := held.next(e)

	// After its own Invalidate, even one that fails, a Get does not wait for the older load.
	assert.Error(e, rows.Invalidate(ctx, 1))
	latest := getAside(ctx, e, rows)
	held.next(e)("newest")
	e.is("newest")(latest())
	endNew("new")
	e.is("new")(after())
}

// With go-redis's defaults, a read of a silent server takes 20 s to fail.
func TestCacheStopsWaitingForASilentNode(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	c, proxy := e.proxied()
	rows := rowCache(c, new(table).load)
	proxy.Swallow(true)
	silent := time.Now()
	answers := make(chan string, 1000)
	assert.Eventually(e, func() bool {
		go func() {
			row, _ := rows.Get(ctx, 1)
			answers <- row
		}()
		return len(answers) > 0
	}, 15*time.Second, 100*time.Millisecond)
	e.Logf("the first answer came after %v", time.Since(silent))
	assert.Equal(e, "row 1", received(e, answers))
	for id := range 100 {
		e.is(rowsOf([]int{id})[id])(rows.Get(within(e, 4*time.Second), id))
	}

	proxy.Swallow(false)
	e.eventually(func() bool { return dropped(rows.Get(ctx, 2)) == nil && rows.Stats().Hits > 0 })
}

func TestCacheKeepsUsingTheLiveNodesOfACluster(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false, "--cluster-require-full-coverage", "no")
	rows := rowCache(e.c, new(table).load)
	ids := idsBelow(30)
	must(rows.GetMany(ctx, ids))
	victim, _, err := cluster.Owner(e.c.Key("row:0"))
	e.ok(err)
	lost := must(victim.Admin.DBSize(ctx).Result())
	victim.Kill()
	e.eventually(func() bool {
		before, began := rows.Stats().Hits, time.Now()
		e.is(rowsOf(ids))(rows.GetMany(ctx, ids))
		return rows.Stats().Hits-before == 30-lost && time.Since(began) < 100*time.Millisecond
	})
}

// Every call begins with an id on a live node, and no read ever times out.
func TestCacheFindsTheSilentNodeOfAGetMany(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	ids := idsBelow(30)
	must(rowCache(e.c, new(table).load).GetMany(ctx, ids))
	live, _, err := cluster.Owner(e.c.Key("row:0"))
	e.ok(err)
	victim := live
	for id := 1; victim.Addr == live.Addr; id++ {
		victim, _, err = cluster.Owner(e.c.Key(fmt.Sprint("row:", id)))
		e.ok(err)
	}
	lost := must(victim.Admin.DBSize(ctx).Result())

	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{live.Addr}, DialTimeout: time.Hour, ReadTimeout: time.Hour, PoolSize: 500})
	e.Cleanup(func() { _ = rdb.Close() })
	rows := rowCache(client.New(rdb).WithPrefix(e.c.Key("")), new(table).load)
	must(rows.GetMany(ctx, ids))
	// go-redis sends a command without a key to any node. Here that is always a silent one.
	rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if cmds[0].Name() == "cluster" {
			<-t.Context().Done()
		}
		return send()
	}))
	e.ok(victim.Admin.ClientPause(ctx, time.Minute).Err())
	e.Cleanup(victim.Kill)

	var served atomic.Bool
	assert.Eventually(e, func() bool {
		go func() {
			found, _ := rows.GetMany(ctx, ids)
			if len(found) == len(ids) {
				served.Store(true)
			}
		}()
		return served.Load()
	}, 20*time.Second, 200*time.Millisecond)
	if !served.Load() {
		return
	}
	e.eventually(func() bool { // the live nodes are still asked
		before := rows.Stats().Hits
		return dropped(rows.GetMany(ctx, ids)) == nil && rows.Stats().Hits-before == 30-lost
	})
}

func TestCacheReleasesTheClaimOfARowThatRedisRefuses(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	held := make(heldLoads)
	rows := rowCache(e.c, held.load)
	result := getAside(ctx, e, rows)
	end := held.next(e)
	claim := e.c.Key(e.keys()[0])
	e.ok(e.rdb.ConfigSet(ctx, "maxmemory", "1").Err())
	e.ok(e.rdb.Persist(ctx, claim).Err()) // so that only a release can end it
	end("row")
	e.is("row")(result())
	assert.Eventually(e, func() bool { return len(e.keys()) == 0 }, 10*time.Second, time.Millisecond)
}

func TestCacheInAMigratingSlot(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	held := make(heldLoads)
	c := e.c.WithPrefix("{moving}")
	rows, slowRows := rowCache(c, new(table).load), rowCache(c, held.load)
	must(rows.GetMany(ctx, []int{2, 3, 4, 5, 6, 7, 8, 9, -1}))
	result := getAside(ctx, e, slowRows)
	end := held.next(e)

	next := 2
	e.ok(cluster.Migrate("{moving}", func() {
		e.ok(rows.Invalidate(ctx, 1, next))
		e.is(0)(e.rdb.Exists(ctx, c.Key(fmt.Sprint("row:", next))).Result())
		e.is(rowsOf([]int{next, 9}))(rows.GetMany(ctx, []int{next, 9, -1}))
		next++
	}))
	end("old")
	e.is("old")(result())
	e.is("row 1")(rows.Get(ctx, 1))
	e.is("row 1")(e.rdb.Get(ctx, c.Key("row:1")).Result())
}

// The server's invalidations reach this client when they do, unlike those of the target "cached".
func TestCacheWithTheClientSideCache(t *testing.T) {
	t.Parallel()
	e, server := onOwnRedis(t, redis.UniversalOptions{})
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
	e.Cleanup(func() { _ = rdb.Close() })
	local := client.New(rdb).WithPrefix(e.c.Key(""))
	version := 0
	load := func(_ context.Context, ids []int) (map[int]string, error) {
		return map[int]string{ids[0]: fmt.Sprint(version)}, nil
	}
	rows, elsewhere := rowCache(local, load), rowCache(e.c, load)
	counter := bound.NewValue[int](local, "counter")
	for id := range 30 {
		before := rdb.CSCStats().Hits
		e.eventually(func() bool { return dropped(rows.Get(ctx, id)) == nil && rdb.CSCStats().Hits > before+1 })
		version++
		if id%2 == 0 { // its own Invalidate holds at once
			e.ok(rows.Invalidate(ctx, id))
			e.is(fmt.Sprint(version))(rows.Get(ctx, id))
		} else { // and that of another process when the server's message has come
			e.ok(elsewhere.Invalidate(ctx, id))
			e.eventually(func() bool { return must(rows.Get(ctx, id)) == fmt.Sprint(version) })
		}

		_, _ = counter.Get(ctx) // Update does not use what this leaves in the cache
		e.ok(e.rdb.Set(ctx, counter.Key(), id, 0).Err())
		e.is(id + 1)(counter.Update(ctx, func(old int, _ bool) (int, error) {
			assert.Equal(e, id, old)
			return old + 1, nil
		}))
	}
}
