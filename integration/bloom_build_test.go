package integration

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/pipeline"
)

// bloomServer starts a server for each back end that can be had, and runs test on it.
func bloomServer(t *testing.T, test func(e *env, s *harness.Server, backend bloom.Backend)) {
	for _, backend := range []bloom.Backend{bloom.Bitmap, bloom.Native} {
		t.Run(string(backend), func(t *testing.T) {
			module, err := harness.BloomModule()
			if backend == bloom.Bitmap {
				module = nil
			} else if err != nil {
				t.Skip(err)
			}
			s := ownServer(t, harness.Redis8, module...)
			test(onServer(t, at(s.Addr)), s, backend)
		})
	}
}

// loadAll takes a server back to what dumpAll saw, and leaves its connections open.
func loadAll(e *env, s *harness.Server, saved map[string]string) {
	e.ok(s.Do("flushall"))
	for key, dump := range saved {
		e.ok(s.Do("restore", key, 0, dump))
	}
}

func dumpAll(s *harness.Server) map[string]string {
	saved := map[string]string{}
	for _, key := range must(s.Admin.Keys(ctx, "*").Result()) {
		saved[key] = must(s.Admin.Dump(ctx, key).Result())
	}
	return saved
}

func TestABuildAcrossARestartFailsAndStaysLoading(t *testing.T) {
	bloomServer(t, func(e *env, s *harness.Server, backend bloom.Backend) {
		for _, shards := range []int{0, 3} {
			f := bloom.New[int](e.c, "f", bloom.Config{Capacity: 200_000, ErrorRate: 0.01, Backend: backend, Shards: shards})
			err := f.Build(ctx, func(yield func(int, error) bool) {
				for row := 0; row < 200_000 && yield(row, nil); row++ {
					switch row {
					case 20_000:
						e.ok(s.Do("save"))
					case 40_000:
						e.ok(s.Restart())
						// Others add more than was lost, so no count of items shows the loss.
						others := make([]int, 30_000)
						for i := range others {
							others[i] = -i
						}
						e.ok(harness.Await(func() error { return dropped(f.AddMany(ctx, others)) }))
					}
				}
			})
			assert.ErrorIs(e, err, bloom.ErrLoading)
			e.fails(bloom.ErrLoading)(f.Contains(ctx, 30_000))
			e.ok(f.Build(ctx, rows(30_000)))
			e.is(true)(f.Contains(ctx, 30_000))
		}
	})
}

func TestABuildAcrossAFailoverFailsAndStaysLoading(t *testing.T) {
	slow(t)
	bloomServer(t, func(e *env, _ *harness.Server, backend bloom.Backend) {
		pair := startPair(e.T, backend)
		e = newEnv(e.T, &harness.Target{Name: "pair", Dial: pair.client})
		f := bloom.New[int](e.c, "f", bloom.Config{Capacity: 200_000, ErrorRate: 0.01, Backend: backend})
		err := f.Build(ctx, func(yield func(int, error) bool) {
			for row := 0; row < 200_000 && yield(row, nil); row++ {
				switch row {
				case 20_000:
					pair.letReplicaLag()
				case 140_000:
					pair.promoteReplica()
				}
			}
		})
		assert.ErrorIs(e, err, bloom.ErrLoading)
		e.fails(bloom.ErrLoading)(f.Contains(ctx, 30_000))
	})
}

// The Build finds its last rows present, since another process has just added them. Then the
// server goes back to just before that add.
func TestABuildDoesNotRelyOnAnAddThatIsRolledBack(t *testing.T) {
	s := ownServer(t, harness.Redis8)
	e := onServer(t, at(s.Addr))
	cfg, items := bloom.Config{Capacity: 5000, ErrorRate: 0.001}, numbered("i", 1000)
	other := bloom.New[string](client.New(e.dial(nil)), e.c.Key("f"), cfg)
	var saved map[string]string
	e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
		if cmds[0].Name() == "getrange" && saved == nil {
			saved = dumpAll(s)
			must(other.AddMany(ctx, items))
		}
		return send()
	}))
	f := bloom.New[string](e.c, "f", cfg).WithProgress(func(int64) { loadAll(e, s, saved) })
	assert.ErrorIs(t, f.Build(ctx, rows(items...)), bloom.ErrLoading)
	e.fails(bloom.ErrLoading)(f.Contains(ctx, "i0"))
}

func TestABulkAddGoesOnWhenABuildBeginsUnderIt(t *testing.T) {
	bloomServer(t, func(e *env, _ *harness.Server, backend bloom.Backend) {
		cfg, items := bloom.Config{Capacity: 50_000, ErrorRate: 0.0001, Backend: backend}, numbered("i", 3000)
		f := bloom.New[string](e.c, "f", cfg)
		builder := bloom.New[string](client.New(e.dial(nil)), e.c.Key("f"), cfg)
		must(f.Create(ctx))

		begun, added, built := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		begin := sync.OnceFunc(func() {
			go func() {
				built <- builder.Build(ctx, func(func(string, error) bool) {
					close(begun)
					<-added
				})
			}()
			<-begun
		})
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if name := cmds[0].Name(); name == "getrange" || name == "bf.insert" {
				begin()
			}
			return send()
		}))
		isNew, err := f.AddMany(ctx, items)
		close(added)
		e.ok(<-built)
		e.ok(err)
		assert.Equal(e, len(items), trues(isNew))
		assert.Equal(e, len(items), trues(must(f.ContainsMany(ctx, items))))
	})
}

func TestOneOfTwoRivalBuildsWins(t *testing.T) {
	on(t, []string{"redis", "cluster", "redisbloom"}, func(e *env) {
		cfg, items := bloom.Config{Capacity: 100_000, ErrorRate: 0.01, Shards: 16}, numbered("i", 200)
		rivals := []*bloom.Filter[string]{bloom.New[string](e.c, "f", cfg), bloom.New[string](client.New(e.dial(nil)), e.c.Key("f"), cfg)}
		for round := range 20 {
			// Neither loads before the other has marked the shards, or has given up.
			var builds, started sync.WaitGroup
			started.Add(len(rivals))
			errs := make([]error, len(rivals))
			for n, f := range rivals {
				builds.Go(func() {
					ready := sync.OnceFunc(started.Done)
					defer ready()
					errs[n] = f.Build(ctx, func(yield func(string, error) bool) {
						ready()
						started.Wait()
						rows(items...)(yield)
					})
				})
			}
			builds.Wait()
			require.Contains(e, errs, nil, "round %d", round)
			assert.ErrorIs(e, errors.Join(errs...), bloom.ErrNoFilter)
			assert.Equal(e, len(items), trues(must(rivals[0].ContainsMany(ctx, items))))
		}
	})
}

func TestAnAddInABatchDuringABuild(t *testing.T) {
	on(t, []string{"redis", "cluster", "redisbloom", "kvrocks"}, func(e *env) {
		backends(e, func(e *env, cfg bloom.Config) {
			f := bloom.New[string](e.c, "f", cfg)
			must(f.Create(ctx))
			must(f.Add(ctx, "before"))
			e.ok(f.Build(ctx, func(func(string, error) bool) {
				for item, b := range map[string]*pipeline.Batch{"atomic": pipeline.NewAtomicBatch(e.c), "plain": pipeline.NewBatch(e.c)} {
					added := pipeline.Queue(b, f.AddOp(item))
					pipeline.Queue(b, f.ExpireOp(time.Hour))
					assert.NoError(e, b.Exec(ctx), item)
					e.is(true)(added.Result())
				}
			}))
			e.is([]bool{true, true, false})(f.ContainsMany(ctx, []string{"atomic", "plain", "before"}))
		})
	})
}

func TestRollingAndBuildWaitForAMigration(t *testing.T) {
	slow(t)
	module, _ := harness.BloomModule() // without it, the filters are bitmaps
	e, cluster := ownCluster(t, false, module...)
	c := e.c.WithPrefix("{m}")
	f, seen := bloom.New[string](c, "f", roomy), bloom.NewRolling[string](c, "seen", roomy, bloom.Window{Period: 24 * time.Hour, Keep: 3})
	must(f.Create(ctx))
	must(seen.Add(ctx, "a"))

	var calls sync.WaitGroup
	e.ok(cluster.Migrate("{m}", sync.OnceFunc(func() {
		e.is(true)(f.Add(ctx, "x"))
		calls.Go(func() { assert.NoError(t, f.Build(ctx, rows("row"))) })
		calls.Go(func() { e.is(true)(seen.Add(ctx, "b")) })
		calls.Go(func() { e.is([]bool{true, false})(seen.ContainsMany(ctx, []string{"a", "c"})) })
		// It outlasts the client's own retries.
		e.fails(context.DeadlineExceeded)(seen.Contains(within(e, time.Second), "a"))
	})))
	calls.Wait()
	e.is([]bool{true, false})(f.ContainsMany(ctx, []string{"row", "x"}))
}

func TestACutCreateIsSentAgain(t *testing.T) {
	on(t, []string{"redis", "redisbloom"}, func(e *env) {
		backends(e, func(e *env, cfg bloom.Config) {
			c, proxy := e.proxied()
			must(bloom.New[string](c, "warm", cfg).Create(ctx))
			f := bloom.New[string](c, "f", cfg)
			cut(e, proxy, f.Key(), func() {
				if cfg.Backend == bloom.Bitmap {
					e.is(true)(f.Create(ctx))
				} else {
					e.fails(client.ErrUnknownOutcome)(f.Create(ctx))
				}
			})
			e.is(false)(f.Create(ctx))
		})
	})
}
