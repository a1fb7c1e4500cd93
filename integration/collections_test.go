package integration

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

func TestValue(t *testing.T) {
	conform(t, func(e *env) {
		v := bound.NewValue[string](e.c, "v")
		e.fails(client.ErrNotFound)(v.Get(ctx))
		e.is(false)(v.SetIfPresent(ctx, "a"))
		e.is(false)(v.CompareAndSwap(ctx, "", "a"))
		e.is(true)(v.SetIfAbsent(ctx, "b"))
		e.is(false)(v.SetIfAbsent(ctx, "c"))
		e.is(true)(v.SetIfPresent(ctx, "d"))
		e.is("d")(v.WithTTLIfNone(time.Hour).GetAndSet(ctx, "e"))
		e.ok(v.WithTTLIfNone(5*time.Hour).Set(ctx, "f"))
		e.is(false)(v.WithTTL(5*time.Hour).CompareAndSwap(ctx, "e", "g"))
		e.is(true)(v.CompareAndSwap(ctx, "f", "g"))
		e.near(60*minute, minute)(v.TTL(ctx))
		e.is("g")(v.WithTTL(2 * time.Hour).GetAndTouch(ctx))
		e.near(120*minute, minute)(v.TTL(ctx))
		e.ok(v.WithDeadline(time.Now().Add(time.Hour)).Set(ctx, "g"))
		e.near(60*minute, minute)(v.TTL(ctx))
		e.ok(v.Set(ctx, "h"))
		e.is(client.NoExpiry)(v.TTL(ctx))
		e.is(3)(v.Append(ctx, "ij"))
		e.is(3)(v.Len(ctx))
		e.is("hij")(v.GetAndDelete(ctx))
		e.fails(client.ErrNotFound)(v.GetAndSet(ctx, "k"))
		e.is("k")(e.rdb.Get(ctx, v.Key()).Result())

		n := bound.NewValue[float64](e.c, "n")
		e.is(5)(n.IncrBy(ctx, 5))
		e.is(5.5)(n.WithTTL(time.Hour).IncrByFloat(ctx, 0.5))
		e.fails(client.ErrInvalid)(n.IncrByFloat(ctx, math.NaN()))
		e.is(5.5)(n.Get(ctx))
	})
}

func TestHash(t *testing.T) {
	conform(t, func(e *env) {
		h := bound.NewHash[float64](e.c, "h")
		e.is(map[string]float64{})(h.GetAll(ctx))
		e.ok(e.rdb.HSet(ctx, h.Key(), "a", 1).Err())
		e.ok(h.Set(ctx, "b", 2))
		e.is("2")(e.rdb.HGet(ctx, h.Key(), "b").Result())
		e.is(false)(h.SetIfAbsent(ctx, "a", 9))
		e.is(true)(h.SetIfAbsent(ctx, "c", 3))
		e.is(4)(h.IncrBy(ctx, "c", 1))
		e.is(2.5)(h.IncrByFloat(ctx, "b", 0.5))
		e.is(map[string]float64{"a": 1, "c": 4})(h.GetMany(ctx, []string{"a", "x", "c"}))
		e.is(map[string]float64{})(h.GetMany(ctx, nil))
		e.is(map[string]float64{"a": 1, "b": 2.5, "c": 4})(h.GetAll(ctx))
		e.has("a", "b", "c")(h.Fields(ctx))
		e.is(true)(h.Contains(ctx, "a"))
		e.is(1)(h.Remove(ctx, "a", "x"))
		e.is(0)(h.Remove(ctx))
		e.is(false)(h.Contains(ctx, "a"))

		many := map[string]float64{}
		for i, field := range numbered("f", 9000) {
			many[field] = float64(i)
		}
		e.fails(client.ErrInvalid)(h.SetManyOp(many).Run(ctx))
		e.ok(h.WithTTL(time.Hour).SetMany(ctx, many))
		e.is(9002)(h.Len(ctx))
		e.is(many)(h.GetMany(ctx, slices.Collect(maps.Keys(many))))
		e.is(9000)(h.Remove(ctx, numbered("f", 9500)...))
	})
}

func TestHashFieldExpiry(t *testing.T) {
	conform(t, func(e *env) {
		h := bound.NewHash[int](e.c, "h")
		e.ok(h.Set(ctx, "f", 1))
		if !e.Has(harness.FieldExpiry) {
			_, err := h.ExpireField(ctx, "f", time.Hour)
			assert.ErrorIs(e, err, client.ErrUnsupported)
			assert.ErrorContains(e, err, "Redis 7.4")
			return
		}
		e.is(client.NoExpiry)(h.FieldTTL(ctx, "f"))
		e.fails(client.ErrNotFound)(h.FieldTTL(ctx, "x"))
		e.fails(client.ErrInvalid)(h.ExpireField(ctx, "f", 0))
		e.is(false)(h.ExpireField(ctx, "x", time.Hour))
		e.is(true)(h.ExpireField(ctx, "f", time.Hour))
		e.near(60*minute, minute)(h.FieldTTL(ctx, "f"))
		e.is(true)(h.PersistField(ctx, "f"))
		e.is(false)(h.PersistField(ctx, "f"))
	})
}

type level int

type profile struct {
	Name    string    `redis:"name"`
	Age     *int      `redis:"age"`
	Admin   bool      `redis:"admin"`
	Since   time.Time `redis:"since,omitempty"`
	Note    string    `redis:"note,omitempty"`
	Ignored string
}

func TestStruct(t *testing.T) {
	conform(t, func(e *env) {
		s := bound.NewStruct[profile](e.c, "s")
		e.fails(client.ErrNotFound)(s.Get(ctx))

		ann := profile{Name: "ann", Age: new(41), Admin: true, Since: date(2020, 1, 2, time.UTC), Note: "n"}
		e.ok(e.rdb.HSet(ctx, s.Key(), ann).Err())
		byHand := must(e.rdb.HGetAll(ctx, s.Key()).Result())
		e.is(ann)(s.Get(ctx))
		must(s.Delete(ctx))
		e.ok(s.Set(ctx, ann))
		e.is(byHand)(e.rdb.HGetAll(ctx, s.Key()).Result())
		var back profile
		e.ok(e.rdb.HGetAll(ctx, s.Key()).Scan(&back))
		assert.Equal(e, ann, back)

		e.ok(s.Set(ctx, profile{Name: "bob"}, "name"))
		ann.Name = "bob"
		e.is(ann)(s.Get(ctx))
		assert.ErrorIs(e, s.Set(ctx, ann, "nickname"), client.ErrInvalid)
		e.ok(s.Replace(ctx, profile{Name: "cy"}))
		e.is(profile{Name: "cy"})(s.Get(ctx))

		type account struct {
			Level level    `redis:"level"`
			Tags  []string `redis:"tags"`
		}
		a := bound.NewStruct[account](e.c, "a")
		e.ok(a.Set(ctx, account{3, []string{"x"}}))
		e.is(map[string]string{"level": "3", "tags": `["x"]`})(e.rdb.HGetAll(ctx, a.Key()).Result())
		e.is(account{3, []string{"x"}})(a.Get(ctx))
		e.ok(e.rdb.HSet(ctx, a.Key(), "level", "high").Err())
		e.undecodable(dropped(a.Get(ctx)), a.Key(), "level")
	})
}

func TestSet(t *testing.T) {
	conform(t, func(e *env) {
		a, b, out := bound.NewSet[int](e.c, "{s}a"), bound.NewSet[int](e.c, "{s}b"), bound.NewSet[int](e.c, "{s}out")
		e.fails(client.ErrNotFound)(a.Pop(ctx))
		e.is(3)(a.Add(ctx, 1, 2, 3, 3))
		e.ok(e.rdb.SAdd(ctx, b.Key(), 3, 4).Err())
		e.has("1", "2", "3")(e.rdb.SMembers(ctx, a.Key()).Result())
		e.is(true)(b.Contains(ctx, 4))
		e.is([]bool{true, false, true})(a.ContainsMany(ctx, []int{1, 4, 1}))
		e.has(1, 2, 3, 4)(a.Union(ctx, b))
		e.has(3)(a.Intersect(ctx, b))
		e.has(1, 2)(a.Diff(ctx, b))
		e.is(1)(out.StoreIntersect(ctx, a, b))
		e.is(2)(out.StoreDiff(ctx, a, b))
		e.is(4)(out.WithTTL(time.Hour).StoreUnion(ctx, a, b))
		e.near(60*minute, minute)(out.TTL(ctx))
		e.fails(client.ErrInvalid)(out.StoreUnion(ctx))
		e.has(1, 2, 3, 4)(scan.Collect(out.Scan(ctx, scan.Options{})))

		e.is(true)(a.Move(ctx, 1, b.WithTTL(time.Hour)))
		e.near(60*minute, minute)(b.TTL(ctx))
		e.is(client.NoExpiry)(a.TTL(ctx))
		e.has(1, 3, 4)(b.Members(ctx))
		e.has(2, 3)(a.Random(ctx, 5))
		e.is(1)(a.Remove(ctx, 2, 9))
		e.is(3)(a.Pop(ctx))
		e.has(1, 3, 4)(b.PopN(ctx, 5))
		e.is(0)(b.Len(ctx))
		e.is(2)(b.AddSeq(ctx, slices.Values([]int{7, 8})))

		e.fails(client.ErrInvalid)(bound.NewSet[profile](e.c, "p").Add(ctx, profile{}))
	})
}

func TestKeysApartAreRefused(t *testing.T) {
	conform(t, func(e *env) {
		var sets []*bound.Set[int]
		for i, name := range numbered("s", 20) {
			sets = append(sets, bound.NewSet[int](e.c, name))
			must(sets[i].Add(ctx, i))
		}
		if union, err := sets[0].Union(ctx, sets[1:]...); e.Has(harness.OneKeyspace) {
			assert.Len(e, union, 20)
		} else {
			assert.ErrorIs(e, err, client.ErrCrossSlot)
		}
	})
}

func TestSortedSet(t *testing.T) {
	type scored = scan.Scored[string]
	s := func(member string, score float64) scored { return scored{Member: member, Score: score} }
	conform(t, func(e *env) {
		z, out := bound.NewSortedSet[string](e.c, "{z}z"), bound.NewSortedSet[string](e.c, "{z}out")
		e.ok(e.rdb.ZAdd(ctx, z.Key(), redis.Z{Member: "a", Score: 1}).Err())
		e.is(true)(z.Add(ctx, "b", 0.1))
		e.is(0.1)(e.rdb.ZScore(ctx, z.Key(), "b").Result())
		e.is(false)(z.AddIfAbsent(ctx, "b", 9))
		e.is(true)(z.AddIfHigher(ctx, "b", 2))
		e.is(false)(z.AddIfHigher(ctx, "b", 1))
		e.is(2)(z.AddMany(ctx, []scored{s("c", 2.5), s("d", 4)}))
		e.is(3)(z.WithTTL(time.Hour).IncrBy(ctx, "c", 0.5))
		e.fails(client.ErrInvalid)(z.Add(ctx, "e", math.NaN()))
		e.is(4)(z.Len(ctx))
		e.is(4)(z.Score(ctx, "d"))
		e.fails(client.ErrNotFound)(z.Score(ctx, "x"))
		e.is(1)(z.Rank(ctx, "b"))
		e.is(2)(z.RevRank(ctx, "b"))
		e.fails(client.ErrNotFound)(z.Rank(ctx, "x"))
		e.is([]scored{s("a", 1), s("b", 2)})(z.Range(ctx, 0, 1))
		e.is([]scored{s("d", 4), s("c", 3)})(z.RevRange(ctx, 0, 1))
		above := bound.Scores{First: 1, ExcludeFirst: true, Last: math.Inf(1)}
		e.is(3)(z.CountByScore(ctx, above))
		e.is([]scored{s("b", 2), s("c", 3), s("d", 4)})(z.RangeByScore(ctx, above, bound.Page{}))
		e.is([]scored{s("c", 3)})(z.RangeByScore(ctx, above, bound.Page{Reverse: true, Offset: 1, Limit: 1}))
		e.has("a", "b", "c", "d")(z.Random(ctx, 9))
		e.has(s("a", 1), s("b", 2), s("c", 3), s("d", 4))(scan.Collect(z.Scan(ctx, scan.Options{})))

		e.is(4)(out.WithTTL(time.Hour).StoreUnion(ctx, z, z))
		e.is(8)(out.Score(ctx, "d"))
		e.is([]scored{s("a", 2), s("b", 4)})(out.WithTTL(time.Hour).PopMin(ctx, 2))
		e.is(2)(out.StoreIntersect(ctx, z, out))
		e.is([]scored{s("d", 12)})(out.PopMax(ctx, 1))
		e.is(3)(out.StoreDiff(ctx, z, out))
		e.is(1)(z.RemoveRange(ctx, 0, 0))
		e.is(2)(z.RemoveByScore(ctx, bound.Scores{First: 2, Last: 3}))
		e.is(1)(z.Remove(ctx, "d", "x"))

		e.is(3)(z.AddSeq(ctx, maps.All(map[string]float64{"ab": 0, "b": 0, "c": 0})))
		e.is([]string{"b", "ab"})(z.RangeByLex(ctx, "a", "b", bound.Page{Reverse: true}))
	})
}

func TestList(t *testing.T) {
	conform(t, func(e *env) {
		l, other := bound.NewList[int](e.c, "{l}l"), bound.NewList[int](e.c, "{l}other")
		e.fails(client.ErrNotFound)(l.Pop(ctx, bound.Front))
		e.has()(l.PopN(ctx, bound.Front, 2))
		e.is(0)(l.PushIfPresent(ctx, bound.Back, 1))
		assert.ErrorIs(e, l.Set(ctx, 0, 1), client.ErrNotFound)
		e.is(2)(l.Push(ctx, bound.Back, 3, 4))
		e.is(4)(l.Push(ctx, bound.Front, 2, 1))
		e.ok(e.rdb.RPush(ctx, l.Key(), 2).Err())
		e.is(5)(l.Push(ctx, bound.Back))
		e.is([]int{1, 2, 3, 4, 2})(l.Range(ctx, 0, -1))
		e.is(1)(l.Index(ctx, bound.Front, 2))
		e.is(4)(l.Index(ctx, bound.Back, 2))
		e.fails(client.ErrNotFound)(l.Index(ctx, bound.Back, 9))
		e.is(6)(l.Insert(ctx, bound.Back, 3, 9))
		e.fails(client.ErrNotFound)(l.Insert(ctx, bound.Back, 8, 9))
		e.is(9)(l.Get(ctx, 3))
		e.fails(client.ErrNotFound)(l.Get(ctx, 30))
		e.ok(l.Set(ctx, 3, 7))
		assert.ErrorIs(e, l.Set(ctx, 30, 1), client.ErrNotFound)
		e.is(2)(l.Remove(ctx, 2, 0))
		e.is([]string{"1", "3", "7", "4"})(e.rdb.LRange(ctx, l.Key(), 0, -1).Result())
		e.is(4)(l.Move(ctx, bound.Back, other.WithTTL(time.Hour), bound.Front))
		e.near(60*minute, minute)(other.TTL(ctx))
		e.ok(l.Trim(ctx, 1, -1))
		e.is(7)(l.Pop(ctx, bound.Back))
		e.is(3)(l.WaitPop(ctx, bound.Front))

		words := bound.NewList[string](e.c, "words")
		e.is(10_000)(words.PushSeq(ctx, bound.Back, slices.Values(numbered("w", 10_000))))
		assert.ErrorIs(e, words.Set(ctx, 1<<32, "wrapped"), client.ErrInvalid)
		e.is(numbered("w", 10_000))(words.Range(ctx, 0, -1))
	})
}

func TestPoppedElementsAreNotLostToTheCodec(t *testing.T) {
	conform(t, func(e *env) {
		l := bound.NewList[int](e.c, "l")
		e.ok(e.rdb.RPush(ctx, l.Key(), 1, "two", 3).Err())
		read, err := l.Range(ctx, 0, -1)
		assert.Nil(e, read, "a read has no reason to return a part")
		assert.Error(e, err)
		popped, err := l.PopN(ctx, bound.Front, 3)
		assert.Equal(e, []int{1, 3}, popped)
		failure, ok := errors.AsType[*client.DecodeError](err)
		require.True(e, ok, err)
		assert.Equal(e, "two", failure.Data)
	})
}

func TestWaitPopHonoursItsContextAndKeepsWhatArrived(t *testing.T) {
	on(t, realRedis, func(e *env) {
		c, proxy := e.proxied()
		l := bound.NewList[int](c, "l")
		short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		defer cancel()
		e.fails(context.DeadlineExceeded)(l.WaitPop(short, bound.Front))

		trap := proxy.Arm(harness.Stall, "blpop")
		cancelled, cancel := context.WithCancel(ctx)
		go func() {
			<-trap.Sprung
			cancel()
			e.rdb.RPush(ctx, l.Key(), 7)
			trap.Release()
		}()
		e.is(7)(l.WaitPop(cancelled, bound.Front))
	})
}

func TestWaitPopOutlastsAShortReadTimeout(t *testing.T) {
	e := onServer(t, redis.UniversalOptions{Addrs: []string{ownServer(t, harness.Redis8).Addr}, ReadTimeout: 50 * time.Millisecond})
	_, err := bound.NewList[int](e.c, "l").WaitPop(within(e, 500*time.Millisecond), bound.Back)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.NotErrorIs(t, err, client.ErrUnknownOutcome)
}

func TestHLL(t *testing.T) {
	conform(t, func(e *env) {
		uv := bound.NewHLL[string](e.c, "uv")
		e.ok(uv.Add(ctx))
		e.is(0)(uv.Count(ctx))
		e.is(true)(uv.AddChanged(ctx, "element0"))
		e.is(false)(uv.AddChanged(ctx, "element0"))
		e.ok(uv.Add(ctx, numbered("element", 10_000)...))
		if e.Has(harness.RedisSketches) {
			e.is(9923)(uv.Count(ctx))
		}
		e.near(10_000, 250)(e.rdb.PFCount(ctx, uv.Key()).Result())

		// Twenty sketches overlap by half, and lie in many slots or shards.
		var days []*bound.HLL[string]
		items := numbered("u", 2100)
		for i, name := range numbered("day", 20) {
			days = append(days, bound.NewHLL[string](e.c, name))
			e.ok(days[i].AddSeq(ctx, slices.Values(items[100*i:100*i+200])))
		}
		e.near(2100, 50)(days[0].CountUnion(ctx, append(days[1:], bound.NewHLL[string](e.c, "missing"))...))
		all := bound.NewHLL[string](e.c, "all").WithTTL(time.Hour)
		e.near(2100, 50)(all.CountUnion(ctx, days...))
		e.ok(all.Merge(ctx, days[:10]...))
		e.ok(all.Merge(ctx, days[10:]...))
		e.near(2100, 50)(all.Count(ctx))
		e.near(60*minute, minute)(all.TTL(ctx))

		e.ok(e.rdb.Set(ctx, e.c.Key("text"), "x", 0).Err())
		e.fails(client.ErrWrongType)(all.CountUnion(ctx, days[0], bound.NewHLL[string](e.c, "text")))
		assert.Len(e, e.keys(), 23, "no temporary key is left")
	})
}
