package integration

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/integration/harness"
)

// idsBelow returns 0 to n-1.
func idsBelow(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

// rowsOf returns the value "row <id>" for each of ids.
func rowsOf(ids []int) map[int]string {
	rows := make(map[int]string, len(ids))
	for _, id := range ids {
		rows[id] = "row " + strconv.Itoa(id)
	}
	return rows
}

func TestValues(t *testing.T) {
	everywhere(t, func(e *env) {
		shops := bound.NewValues[int, string](e.c, "shop:").WithTTL(time.Hour)
		e.ok(shops.At(42).Set(ctx, "tea"))
		e.is("tea")(e.rdb.Get(ctx, e.c.Key("shop:42")).Result())
		e.is(map[int]string{42: "tea"})(shops.GetMany(ctx, []int{41, 42, 42, 44}))
		e.is(map[int]string{})(shops.GetMany(ctx, nil))

		ids := idsBelow(600)
		e.ok(shops.SetMany(ctx, rowsOf(ids)))
		e.is(rowsOf(ids))(shops.GetMany(ctx, idsBelow(700)))
		e.near(float64(time.Hour), float64(time.Minute))(shops.At(599).TTL(ctx))
		e.ok(shops.Delete(ctx, ids[1:]...))
		e.has("shop:0")(e.keys(), nil)

		_, err := bound.NewValues[int, int](e.c, "shop:").GetMany(ctx, []int{0, 1})
		e.undecodable(err, e.c.Key("shop:0"), "")
		e.fails(client.ErrInvalid)(shops.WithTTL(3600).GetMany(ctx, ids))
	})
}

func TestGetManyRefusesAKeyOfAnotherType(t *testing.T) {
	everywhere(t, func(e *env) {
		for _, prefix := range []string{"apart:", "{together}:"} {
			shops := bound.NewValues[int, string](e.c, prefix)
			e.ok(shops.At(1).Set(ctx, "tea"))
			must(bound.NewSet[int](e.c, prefix+"550").Add(ctx, 1))
			e.fails(client.ErrWrongType)(shops.At(550).Get(ctx))
			for _, ids := range [][]int{{550}, {1, 550}, {2, 550, 1, 550}, idsBelow(600)} {
				found, err := shops.GetMany(ctx, ids)
				assert.Nil(e, found)
				assert.ErrorIs(e, err, client.ErrWrongType)
				var failure *client.Error
				require.ErrorAs(e, err, &failure)
				assert.Equal(e, e.c.Key(prefix+"550"), failure.Key)
			}
		}
	})
}

func TestGetManyChecksOnlyWhatMGETDidNotFind(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		shops := bound.NewValues[int, string](e.c, "shop:")
		stored := rowsOf(idsBelow(100))
		e.ok(shops.SetMany(ctx, stored))
		sent := watch(e.c)
		e.is(stored)(shops.GetMany(ctx, idsBelow(100)))
		assert.EqualValues(e, 1, sent.commands.Swap(0))
		e.is(stored)(shops.GetMany(ctx, idsBelow(200)))
		assert.EqualValues(e, 2, sent.commands.Swap(0))
		e.is(map[int]string{})(shops.GetMany(ctx, []int{200}))
		assert.EqualValues(e, 1, sent.commands.Swap(0))
	})
}

func TestAnIDThatCannotBeEncodedReachesNoKey(t *testing.T) {
	on(t, []string{"redis"}, func(e *env) {
		type pair struct{ A, B int }
		pairs := bound.NewValues[pair, int](e.c, "pair:")
		sent := watch(e.c)
		e.fails(client.ErrInvalid)(pairs.At(pair{}).Get(ctx))
		e.fails(client.ErrInvalid)(pairs.At(pair{}).Delete(ctx))
		e.fails(client.ErrInvalid)(pairs.At(pair{}).TTL(ctx))
		e.fails(client.ErrInvalid)(pairs.At(pair{}).WithTTL(time.Hour).IncrBy(ctx, 1))
		renewed := pairs.At(pair{}).WithTTL(time.Hour).WithCodec(codec.JSON[int]())
		assert.ErrorIs(e, renewed.Set(ctx, 1), client.ErrInvalid)
		e.fails(client.ErrInvalid)(renewed.Delete(ctx))
		e.fails(client.ErrInvalid)(pairs.GetMany(ctx, []pair{{}}))
		assert.ErrorIs(e, pairs.SetMany(ctx, map[pair]int{{}: 1}), client.ErrInvalid)
		assert.ErrorContains(e, pairs.Delete(ctx, pair{}), "WithIDCodec")
		assert.Zero(e, sent.commands.Load())

		pairs = pairs.WithIDCodec(codec.Funcs(func(p pair) (string, error) { return fmt.Sprint(p.A, ":", p.B), nil }, nil))
		e.ok(pairs.At(pair{1, 2}).Set(ctx, 3))
		e.has("pair:1:2")(e.keys(), nil)
	})
}

func TestValuesInAMigratingSlot(t *testing.T) {
	slow(t)
	t.Parallel()
	e, cluster := ownCluster(t, false)
	shops := bound.NewValues[int, string](e.c, "{moving}")
	ids := idsBelow(10)
	e.ok(shops.SetMany(ctx, rowsOf(ids)))
	e.ok(cluster.Migrate("{moving}", func() {
		e.is(rowsOf(ids))(shops.GetMany(ctx, idsBelow(12)))
		e.ok(shops.Delete(ctx, ids[0], 11))
		ids = ids[1:]
	}))
	assert.ElementsMatch(e, ids, slices.Collect(maps.Keys(must(shops.GetMany(ctx, idsBelow(12))))))
}

func TestKeysOfAnyType(t *testing.T) {
	conform(t, func(e *env) {
		set, copied := bound.NewKey(e.c, "{k}set"), bound.NewKey(e.c, "{k}copy")
		e.fails(client.ErrNotFound)(set.Type(ctx))
		assert.Equal(e, client.ErrNotFound, set.Copy(ctx, "{k}copy"))
		must(bound.NewSet[int](e.c, "{k}set").WithTTL(time.Hour).Add(ctx, 1))
		e.ok(bound.NewValue[int](e.c, "{k}copy").Set(ctx, 1))
		e.ok(set.Copy(ctx, "{k}copy"))
		e.is("set")(copied.Type(ctx))
		e.is(true)(set.Exists(ctx))
		e.near(float64(time.Hour), float64(time.Minute))(copied.TTL(ctx))
		assert.ErrorIs(e, set.Copy(ctx, "{k}set"), client.ErrInvalid)
		sharded := bloom.New[int](e.c, "{k}filter", bloom.Config{Capacity: 100, ErrorRate: 0.01, Shards: 2})
		assert.ErrorIs(e, sharded.Copy(ctx, "{k}copy"), client.ErrUnsupported)

		e.ok(bound.NewValue[int](e.c, "elsewhere").Set(ctx, 1))
		e.ok(bound.Delete(ctx, e.c, "{k}set", "elsewhere", "missing"))
		e.ok(bound.Delete(ctx, e.c))
		e.has("{k}copy")(e.keys(), nil)
	})
}

func TestDeleteSurvivesALostReply(t *testing.T) {
	onRealRedis(t, func(e *env) {
		c, proxy := e.proxied()
		e.ok(bound.NewValue[int](c, "a").Set(ctx, 1))
		trap := proxy.Arm(harness.CutAfter, "unlink")
		e.ok(bound.Delete(ctx, c, "a", "b"))
		<-trap.Sprung
		assert.Empty(e, e.keys())
	})
}

func increment(old int, _ bool) (int, error) { return old + 1, nil }

func TestUpdate(t *testing.T) {
	everywhere(t, func(e *env) {
		v := bound.NewValue[int](e.c, "v")
		e.is(1)(v.WithTTL(time.Hour).Update(ctx, func(old int, exists bool) (int, error) {
			assert.False(e, exists)
			return old + 1, nil
		}))
		e.is(2)(v.Update(ctx, increment))
		e.near(float64(time.Hour), float64(time.Minute))(v.TTL(ctx))

		e.ok(e.rdb.Set(ctx, v.Key(), "42.0", 0).Err()) // not the bytes that the codec writes
		e.is(43)(v.Update(ctx, increment))
		refusal := errors.New("no")
		e.fails(refusal)(v.Update(ctx, func(int, bool) (int, error) { return 0, refusal }))

		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 5 {
					assert.NoError(e, dropped(v.Update(ctx, increment)))
				}
			})
		}
		callers.Wait()
		e.is(83)(v.Get(ctx))

		// An empty string and a missing key are different states.
		text := bound.NewValue[string](e.c, "text")
		e.is("true")(text.Update(ctx, func(_ string, exists bool) (string, error) {
			return fmt.Sprint(exists), text.Set(ctx, "")
		}))
		_, err := bound.NewValue[int](e.c, "text").Update(ctx, increment)
		e.undecodable(err, text.Key(), "")
	})
}

func TestUpdateGivesUpWhenItAlwaysLoses(t *testing.T) {
	slow(t)
	t.Parallel()
	on(t, []string{"redis"}, func(e *env) {
		v := bound.NewValue[int](e.c, "v")
		overtaken := func(int, bool) (int, error) { return -1, dropped(v.IncrBy(ctx, 1)) }
		e.fails(bound.ErrContended)(v.Update(ctx, overtaken))
		e.is(100)(v.Get(ctx))
	})
}

func TestConditionalScoresAndWeightedStores(t *testing.T) {
	conform(t, func(e *env) {
		a, b := bound.NewSortedSet[string](e.c, "{z}a"), bound.NewSortedSet[string](e.c, "{z}b")
		e.is(false)(a.ChangeScore(ctx, "x", 1))
		e.is(false)(a.Exists(ctx))
		e.is(true)(a.AddIfLower(ctx, "x", 5))
		e.is(false)(a.AddIfLower(ctx, "x", 6))
		e.is(true)(a.AddIfLower(ctx, "x", 4))
		e.is(true)(a.ChangeScore(ctx, "x", 10))
		must(b.AddMany(ctx, []bound.Scored[string]{{Member: "x", Score: 3}, {Member: "y", Score: 1}}))

		for _, ttl := range []time.Duration{0, time.Hour} {
			into := bound.NewSortedSet[string](e.c, "{z}into").WithTTL(ttl)
			for how, want := range map[bound.Aggregate]float64{bound.SumScores: 11, bound.MinScore: 5, bound.MaxScore: 6} {
				e.is(2)(into.StoreUnionBy(ctx, how, a.Times(0.5), b.Times(2)))
				e.is(want)(into.Score(ctx, "x"))
				e.is(1)(into.StoreIntersectBy(ctx, how, a.Times(0.5), b.Times(2)))
				e.is(want)(into.Score(ctx, "x"))
			}
		}
		e.fails(client.ErrInvalid)(a.StoreUnionBy(ctx, "avg", b.Times(1)))
		e.fails(client.ErrInvalid)(a.StoreUnionBy(ctx, bound.SumScores, b.Times(math.NaN())))
		e.fails(client.ErrInvalid)(a.StoreUnionBy(ctx, bound.SumScores, bound.Weighted[string]{}))
		e.fails(client.ErrInvalid)(a.StoreUnionBy(ctx, bound.SumScores))
	})
}

func TestScriptArgumentsAreWrittenAsGoRedisWritesThem(t *testing.T) {
	on(t, []string{"redis", "miniredis"}, func(e *env) {
		const source = "return ARGV"
		echo := client.NewScript(source, (*redis.Cmd).StringSlice)
		args := []any{3, uint8(4), 0.5, true, "text", []byte{0, 255}, time.Second, time.Unix(5, 6).UTC(), net.IPv4(1, 2, 3, 4), new(7)}
		e.is(must(e.rdb.Eval(ctx, source, nil, args...).StringSlice()))(echo.WithArgs(args...).Run(ctx, e.c, nil))

		one := echo.WithArgs(1)
		two, three := one.WithArgs(2), one.WithArgs(time.March)
		e.is([]string{"1", "2", "last"})(two.Run(ctx, e.c, nil, "last"))
		e.is([]string{"1", "3"})(three.Run(ctx, e.c, nil))
		for _, bad := range []any{nil, []string{"a"}, struct{ A int }{}, (*int)(nil)} {
			e.fails(client.ErrInvalid)(echo.WithArgs(bad).Run(ctx, e.c, nil))
		}
	})
}
