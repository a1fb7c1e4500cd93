package integration

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"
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

// By default, small is a bitmap, and roomy is native where the server has that.
var (
	small = bloom.Config{Capacity: 1000, ErrorRate: 1e-6}
	roomy = bloom.Config{Capacity: 20_000, ErrorRate: 1e-5}
)

func rows[T any](items ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func trues(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// backends runs test for each back end that the target has, with a prefix of its own.
func backends(e *env, test func(e *env, cfg bloom.Config)) {
	for _, backend := range []bloom.Backend{bloom.Bitmap, bloom.Native} {
		if backend == bloom.Bitmap || e.Has(harness.NativeBloom) {
			e.Run(string(backend), func(t *testing.T) {
				cfg := small
				cfg.Backend = backend
				test(&env{T: t, Target: e.Target, rdb: e.rdb, c: e.c.WithPrefix(string(backend) + ":")}, cfg)
			})
		}
	}
}

func conformBloom(t *testing.T, test func(e *env, cfg bloom.Config)) {
	conform(t, func(e *env) { backends(e, test) })
}

// allGive checks every way of looking up, and of adding if adds is set.
func allGive(e *env, f *bloom.Filter[string], want error, adds bool) {
	e.Helper()
	e.fails(want)(f.Contains(ctx, "x"))
	for _, n := range []int{2, 600} {
		e.fails(want)(f.ContainsMany(ctx, numbered("x", n)))
		if adds {
			e.fails(want)(f.Add(ctx, "x"))
			e.fails(want)(f.AddMany(ctx, numbered("x", n)))
		}
	}
}

func TestBloomAnswersEachItemInOrder(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		f := bloom.New[string](e.c, "f", cfg)
		e.is(true)(f.Create(ctx))
		e.is(true)(f.Add(ctx, "apple"))
		e.is(false)(f.Create(ctx))
		e.is(false)(f.Add(ctx, "apple"))
		for range 2 { // the second time, the back end is known
			e.is([]bool{true, false})(f.ContainsMany(ctx, []string{"apple", "orange"}))
		}
		e.is([]bool{true, false, true, false})(f.AddMany(ctx, []string{"banana", "apple", "", "banana"}))
		e.is([]bool{})(f.AddMany(ctx, nil))

		// Past its capacity, with repeats within the call and from before.
		items := slices.Concat(numbered("a", 3000), []string{"apple"}, numbered("a", 3100))
		e.is(slices.Concat(slices.Repeat([]bool{true}, 3000), make([]bool, 3001), slices.Repeat([]bool{true}, 100)))(f.AddMany(ctx, items))
		e.is(slices.Concat(slices.Repeat([]bool{true}, 3100), make([]bool, 400)))(f.ContainsMany(ctx, append(numbered("a", 3100), numbered("b", 400)...)))
		e.is(true)(f.Contains(ctx, "a3099"))

		info := must(f.Info(ctx))
		assert.Equal(e, cfg.Backend, info.Backend)
		assert.EqualValues(e, 3103, info.Items)
		assert.Greater(e, info.Layers, 1)
		assert.Greater(e, info.Capacity, info.Items)
		assert.Greater(e, info.Bytes, info.Items*3)
		assert.Equal(e, cfg.Backend == bloom.Bitmap, info.FalsePositiveRate > 0)
		assert.Less(e, info.FalsePositiveRate, cfg.ErrorRate)
	})
}

func TestBloomRefusesBadConfigs(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		var bad []bloom.Config
		for _, rate := range []float64{0, 1, 2, -1, math.NaN()} {
			bad = append(bad, bloom.Config{Capacity: 10, ErrorRate: rate})
		}
		for _, capacity := range []int64{0, -1, 1<<30 + 1, math.MaxInt64} {
			bad = append(bad, bloom.Config{Capacity: capacity, ErrorRate: 0.1})
		}
		for _, c := range bad {
			c.Backend = cfg.Backend
			f := bloom.New[string](e.c, "f", c)
			e.fails(client.ErrInvalid)(f.Create(ctx))
			assert.ErrorIs(e, f.Build(ctx, rows("a")), client.ErrInvalid)
			allGive(e, f, client.ErrInvalid, true)
		}
		e.fails(client.ErrInvalid)(bloom.New[string](e.c, "f", bloom.Config{Capacity: 1 << 30, ErrorRate: 0.01}).Create(ctx))
		assert.Empty(e, e.keys())

		must(bloom.New[string](e.c, "f", bloom.Config{Capacity: 10, ErrorRate: 0.02, Backend: bloom.Bitmap}).Create(ctx))
		_, err := bloom.New[string](e.c, "f", bloom.Config{Capacity: 10, ErrorRate: 0.001, Backend: cfg.Backend}).Create(ctx)
		assert.ErrorIs(e, err, client.ErrInvalid)
		assert.ErrorContains(e, err, "0.001, and the stored filter has 0.02")
	})
}

func TestBloomNeverCallsItemsAbsentFromAKeyThatIsNoFilter(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		f := bloom.New[string](e.c, "f", cfg)
		allGive(e, f, bloom.ErrNoFilter, true)
		used := func() {
			must(f.Delete(ctx))
			must(f.Create(ctx))
			must(f.AddMany(ctx, []string{"x"}))
		}
		used()
		e.is(true)(f.Delete(ctx))
		e.fails(bloom.ErrNoFilter)(f.ContainsMany(ctx, []string{"x"}))
		used()
		e.is(true)(f.Expire(ctx, time.Millisecond))
		require.Eventually(e, func() bool { return !must(f.Exists(ctx)) }, 3*time.Second, time.Millisecond)
		e.fails(bloom.ErrNoFilter)(f.AddMany(ctx, []string{"x"}))
		allGive(e, bloom.New[string](client.New(e.dial(nil)), f.Key(), cfg), bloom.ErrNoFilter, true)
		assert.Empty(e, e.keys())

		for _, foreign := range [][]any{{"hset", f.Key(), "a", "b"}, {"set", f.Key(), "somebody else's"}} {
			used()
			must(f.Delete(ctx))
			e.ok(e.rdb.Do(ctx, foreign...).Err())
			e.fails(client.ErrWrongType)(f.ContainsMany(ctx, []string{"x"}))
			allGive(e, f, client.ErrWrongType, true)
			e.fails(client.ErrWrongType)(f.WithTTL(time.Hour).Create(ctx))
			assert.ErrorIs(e, f.Build(ctx, rows("a")), client.ErrWrongType)
			e.is(client.NoExpiry)(f.TTL(ctx))
		}
		e.is("somebody else's")(e.rdb.Get(ctx, f.Key()).Result())
	})
}

func TestBloomRefusesADamagedBitmap(t *testing.T) {
	conform(t, func(e *env) {
		f := bloom.New[string](e.c, "f", bloom.Config{Capacity: 1000, ErrorRate: 0.01, Backend: bloom.Bitmap})
		e.ok(f.Build(ctx, rows("x")))
		whole := must(e.rdb.Get(ctx, f.Key()).Result())
		changed := func(at int) string { return whole[:at] + string([]byte{whole[at] ^ 3}) + whole[at+1:] }
		for _, damaged := range []string{whole[:7], whole[:100], whole[:len(whole)-1], whole + "x", changed(7), changed(8), changed(17), changed(18), changed(59), changed(65)} {
			e.ok(e.rdb.Set(ctx, f.Key(), damaged, 0).Err())
			allGive(e, f, bloom.ErrFormat, true)
		}
		e.ok(f.Build(ctx, rows("x")))
		e.is(true)(f.Contains(ctx, "x"))
	})
}

func TestBloomFollowsItsKeyWhenItIsRecreated(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		f := bloom.New[string](e.c, "f", cfg)
		for _, backend := range []bloom.Backend{bloom.Bitmap, "", bloom.Bitmap} {
			e.ok(f.Build(ctx, rows("old")))
			e.is([]bool{true})(f.ContainsMany(ctx, []string{"old"}))
			other := bloom.New[string](client.New(e.rdb), f.Key(), bloom.Config{Capacity: 50_000, ErrorRate: 1e-5, Backend: backend})
			must(other.Delete(ctx))
			must(other.Create(ctx))
			must(other.Add(ctx, "x"))
			e.is([]bool{true, false})(f.ContainsMany(ctx, []string{"x", "old"}))
		}
	})
}

func TestBloomBuild(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		for _, cfg.Shards = range []int{0, 3} {
			f := bloom.New[string](e.c, "f", cfg)
			during := func(meanwhile func(), end error) iter.Seq2[string, error] {
				return func(yield func(string, error) bool) {
					meanwhile()
					yield("row", end)
				}
			}

			died := errors.New("the process died")
			assert.ErrorIs(e, f.Build(ctx, during(func() {}, died)), died)
			allGive(e, f, bloom.ErrLoading, false)
			e.is(false)(f.Create(ctx))
			allGive(e, f, bloom.ErrLoading, false)

			e.ok(f.Build(ctx, during(func() {
				allGive(e, f, bloom.ErrLoading, false)
				assert.True(e, must(f.Info(ctx)).Loading)
				e.is(true)(f.Add(ctx, "x"))
				b := pipeline.NewBatch(e.c)
				again, looked := pipeline.Queue(b, f.AddOp("x")), pipeline.Queue(b, f.ContainsOp("x"))
				assert.ErrorIs(e, b.Exec(ctx), bloom.ErrLoading)
				e.is(false)(again.Result())
				e.fails(bloom.ErrLoading)(looked.Result())
				assert.Equal(e, 900, trues(must(f.AddMany(ctx, numbered("y", 900)))))
			}, nil)))
			e.is([]bool{true, true, true, false})(f.ContainsMany(ctx, []string{"row", "x", "y899", "z"}))
			e.is(client.NoExpiry)(f.TTL(ctx))

			err := f.Build(ctx, during(func() { e.ok(f.Build(ctx, rows("rival"))) }, nil))
			assert.ErrorIs(e, err, bloom.ErrNoFilter)
			e.is([]bool{true, false, false})(f.ContainsMany(ctx, []string{"rival", "row", "x"}))
			assert.Len(e, e.keys(), 1+cfg.Shards)
		}

		cfg.Shards, cfg.Capacity = 0, 20_000
		f := bloom.New[string](e.c, "f", cfg).WithTTLIfNone(time.Hour)
		var reports []int64
		e.ok(f.WithProgress(func(loaded int64) { reports = append(reports, loaded) }).Build(ctx, rows(numbered("r", 17_000)...)))
		assert.ErrorIs(e, f.Build(ctx, nil), client.ErrInvalid)
		assert.Equal(e, []int64{16_384, 17_000}, reports)
		e.is([]bool{true, true, false})(f.ContainsMany(ctx, []string{"r0", "r16999", "r17000"}))
		e.near(60*minute, minute)(f.TTL(ctx))
		assert.Len(e, e.keys(), 1, "the shards are gone")
	})
}

func TestFixedBloomFilterSaysThatItIsFull(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		cfg.Fixed = true
		for _, n := range []int{20, 200, 2000} {
			cfg.Capacity = int64(n / 2)
			f, items := bloom.New[string](e.c, "f", cfg), numbered("i", n)
			e.ok(f.Build(ctx, rows[string]()))
			added, err := f.AddMany(ctx, items)
			require.ErrorIs(e, err, bloom.ErrFull)
			assert.Equal(e, n/2, trues(added))
			e.is(added)(f.ContainsMany(ctx, items))
			e.fails(bloom.ErrFull)(f.Add(ctx, "more"))
			e.is([]bool{false})(f.AddMany(ctx, items[:1]))

			b := pipeline.NewBatch(e.c)
			first, second := pipeline.Queue(b, f.AddOp("more")), pipeline.Queue(b, f.AddOp("i0"))
			assert.ErrorIs(e, b.Exec(ctx), bloom.ErrFull)
			e.fails(bloom.ErrFull)(first.Result())
			e.is(false)(second.Result())
		}
	})
}

func TestACancelledBulkAddLeavesAFixedFilterItsRoom(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		f, items := bloom.New[string](e.c, "f", bloom.Config{Capacity: 5000, ErrorRate: 1e-6, Fixed: true}), numbered("i", 5000)
		must(f.Create(ctx))
		cancelled, cancel := context.WithCancel(ctx)
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			if cmds[0].Name() == "getrange" { // the room is reserved by now
				cancel()
			}
			return send()
		}))
		_, _ = f.AddMany(cancelled, items)
		require.Error(e, cancelled.Err())
		e.ok(dropped(f.AddMany(ctx, items)))
		assert.EqualValues(e, 5000, must(f.Info(ctx)).Items)
	})
}

func TestBloomShards(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		cfg.Shards, cfg.Fixed = 4, true
		f, items := bloom.New[string](e.c, "f", cfg), numbered("i", 1000)
		e.is(true)(f.Create(ctx))
		e.is(false)(f.Create(ctx))
		e.is(true)(f.Add(ctx, "i7"))
		added := must(f.AddMany(ctx, items))
		assert.Equal(e, []bool{true, false, true}, added[6:9])
		assert.Equal(e, 1000, trues(must(f.ContainsMany(ctx, numbered("i", 1200)))))
		assert.EqualValues(e, 1000, must(f.Info(ctx)).Items)
		assert.ElementsMatch(e, []string{"f", "f:0/4", "f:1/4", "f:2/4", "f:3/4"}, e.keys())
		e.fails(client.ErrInvalid)(f.WithTTL(time.Hour).Add(ctx, "x"))
		e.is(true)(f.Expire(ctx, time.Hour))
		e.near(60*minute, minute)(e.rdb.PTTL(ctx, f.Key()+":3/4").Result())

		for shards, want := range map[int]error{0: client.ErrInvalid, 5: bloom.ErrNoFilter} {
			other := cfg
			other.Shards = shards
			e.fails(client.ErrInvalid)(bloom.New[string](e.c, "f", other).Create(ctx))
			allGive(e, bloom.New[string](e.c, "f", other), want, true)
		}

		e.ok(e.rdb.Del(ctx, f.Key()).Err())
		e.is(false)(f.Create(ctx))
		for _, lost := range []string{f.Key() + ":2/4", f.Key()} {
			e.ok(e.rdb.Del(ctx, lost).Err())
			e.fails(bloom.ErrNoFilter)(f.Create(ctx))
			e.fails(bloom.ErrNoFilter)(f.ContainsMany(ctx, items))
		}
		assert.NotContains(e, e.keys(), "f", "no new header outlives the shards")
		e.is(true)(f.Delete(ctx))
		assert.Empty(e, e.keys())

		tagged := bloom.New[string](e.c, "{t}", cfg)
		must(tagged.Create(ctx))
		b := pipeline.NewAtomicBatch(e.c)
		for _, item := range items[:20] {
			pipeline.Queue(b, tagged.AddOp(item))
		}
		e.ok(b.Exec(ctx))
	})
}

func TestBloomLeavesTheCallersBufferAlone(t *testing.T) {
	conformBloom(t, func(e *env, cfg bloom.Config) {
		f, buffer := bloom.New[[]byte](e.c, "f", cfg), []byte("abcdefgh")
		e.ok(f.Build(ctx, func(yield func([]byte, error) bool) {
			reused := []byte("x")
			yield(reused, nil)
			reused[0] = 'y'
			yield(reused, nil)
		}))
		e.is(true)(f.Add(ctx, buffer[:3]))
		e.is([]bool{true, true, false})(f.ContainsMany(ctx, [][]byte{[]byte("x"), buffer[:3], buffer[:4]}))
		assert.True(e, bytes.Equal(buffer, []byte("abcdefgh")))
	})
}

func TestBloomReportsGrowth(t *testing.T) {
	conform(t, func(e *env) {
		var grew atomic.Int64
		c := e.c.WithObserver(func(_ context.Context, event client.Event) {
			if event.Kind == client.FilterGrew && event.Key == e.c.Key("f") {
				grew.Add(1)
			}
		})
		f := bloom.New[string](c, "f", bloom.Config{Capacity: 1, ErrorRate: 1e-6, Backend: bloom.Bitmap})
		must(f.Create(ctx))
		must(f.Add(ctx, "a"))
		must(f.Add(ctx, "b"))
		must(f.AddMany(ctx, numbered("c", 1000)))
		assert.EqualValues(e, 3, must(f.Info(ctx)).Layers)
		assert.EqualValues(e, 2, grew.Load())
	})
}

func TestOnlyOneAdderIsToldThatAnItemIsNew(t *testing.T) {
	on(t, append(realRedis, "redisbloom", "kvrocks"), func(e *env) {
		backends(e, func(e *env, cfg bloom.Config) {
			cfg.Capacity = 300
			f, items := bloom.New[string](e.c, "f", cfg), numbered("i", 8000)
			if !e.Has(harness.BitmapStrings) && cfg.Backend == bloom.Bitmap { // Kvrocks rewrites the string at each change
				items = items[:1500]
			}
			must(f.Create(ctx))
			told := make([]atomic.Int32, len(items))
			var wg sync.WaitGroup
			for _, size := range []int{8000, 8000, 3000, 1000, 700, 300, 100, 50} {
				wg.Go(func() {
					for start := 0; start < len(items); start += size {
						for i, added := range must(f.AddMany(ctx, items[start:min(start+size, len(items))])) {
							if added {
								told[start+i].Add(1)
							}
						}
					}
				})
			}
			wg.Wait()
			once := 0
			for i := range told {
				require.LessOrEqual(e, told[i].Load(), int32(1), items[i])
				once += int(told[i].Load())
			}
			assert.InDelta(e, len(items), once, 2)
			assert.EqualValues(e, once, must(f.Info(ctx)).Items)
			assert.Equal(e, len(items), trues(must(f.ContainsMany(ctx, items))))
		})
	})
}
