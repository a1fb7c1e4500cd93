package integration

import (
	"math"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/codec"
	"github.com/rediskit/rediskit/geo"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/scan"
)

const minute = float64(time.Minute)

func TestKeyOperations(t *testing.T) {
	conform(t, func(e *env) {
		v := bound.NewValue[string](e.c, "{k}a")
		assert.Equal(e, e.c.Key("{k}a"), v.Key())
		e.is(false)(v.Exists(ctx))
		e.fails(client.ErrNotFound)(v.TTL(ctx))
		e.is(false)(v.Expire(ctx, time.Hour))
		assert.ErrorIs(e, v.Rename(ctx, "{k}b"), client.ErrNotFound)

		e.ok(v.Set(ctx, "x"))
		e.is(true)(v.Exists(ctx))
		e.is(client.NoExpiry)(v.TTL(ctx))
		e.fails(client.ErrInvalid)(v.Expire(ctx, 0))
		e.fails(client.ErrInvalid)(v.Expire(ctx, -time.Second))
		e.fails(client.ErrInvalid)(v.ExpireAt(ctx, time.Time{}))
		e.is(true)(v.Expire(ctx, time.Hour))
		e.near(60*minute, minute)(v.TTL(ctx))
		e.is(true)(v.ExpireAt(ctx, time.Now().Add(2*time.Hour)))
		e.near(120*minute, minute)(v.TTL(ctx))
		e.is(true)(v.ExpireAt(ctx, time.Unix(1<<62, 0))) // a common way to write "never"
		assert.Greater(e, must(v.TTL(ctx)), 100*365*24*time.Hour)
		e.is(true)(v.Persist(ctx))
		e.is(false)(v.Persist(ctx))

		e.ok(v.Rename(ctx, "{k}b"))
		renamed := bound.NewValue[string](e.c, "{k}b")
		e.is("x")(renamed.Get(ctx))
		e.is(true)(renamed.Delete(ctx))
		e.is(false)(renamed.Delete(ctx))
	})
}

// expiry applies one of the three rules to any handle.
type expiry struct {
	renew, ifNone time.Duration
	deadline      time.Time
}

func with[H interface {
	WithTTL(time.Duration) H
	WithTTLIfNone(time.Duration) H
	WithDeadline(time.Time) H
}](h H, x expiry) H {
	switch {
	case x.ifNone != 0:
		return h.WithTTLIfNone(x.ifNone)
	case !x.deadline.IsZero():
		return h.WithDeadline(x.deadline)
	}
	return h.WithTTL(x.renew)
}

func dropped[T any](_ T, err error) error { return err }

var writes = map[string]func(c *client.Client, key string, x expiry) error{
	"Value.IncrBy": func(c *client.Client, key string, x expiry) error {
		return dropped(with(bound.NewValue[int](c, key), x).IncrBy(ctx, 1))
	},
	"Hash.Set": func(c *client.Client, key string, x expiry) error {
		return with(bound.NewHash[int](c, key), x).Set(ctx, "f", 1)
	},
	"Struct.Replace": func(c *client.Client, key string, x expiry) error {
		return with(bound.NewStruct[profile](c, key), x).Replace(ctx, profile{Name: "a"})
	},
	"Set.Add": func(c *client.Client, key string, x expiry) error {
		return dropped(with(bound.NewSet[string](c, key), x).Add(ctx, numbered("m", 1500)...))
	},
	"SortedSet.Add": func(c *client.Client, key string, x expiry) error {
		return dropped(with(bound.NewSortedSet[int](c, key), x).Add(ctx, 1, 1))
	},
	"List.Push": func(c *client.Client, key string, x expiry) error {
		return dropped(with(bound.NewList[int](c, key), x).Push(ctx, bound.Back, 1, 2))
	},
	"HLL.Add": func(c *client.Client, key string, x expiry) error {
		return with(bound.NewHLL[int](c, key), x).Add(ctx, 1)
	},
	"BitSet.SetMany": func(c *client.Client, key string, x expiry) error {
		return with(bound.NewBitSet(c, key), x).SetMany(ctx, stepping(0, 300, 3), true)
	},
	"Calendar.Mark": func(c *client.Client, key string, x expiry) error {
		return dropped(with(bound.NewCalendar(c, key, date(2020, 1, 1, time.UTC)), x).Mark(ctx, time.Now()))
	},
	"geo.Add": func(c *client.Client, key string, x expiry) error {
		return with(geo.New[int](c, key), x).Add(ctx, 1, geo.Point{})
	},
	"bloom.Add": func(c *client.Client, key string, x expiry) error {
		f := with(bloom.New[int](c, key, bloom.Config{Capacity: 100, ErrorRate: 0.01}), x)
		if _, err := f.Create(ctx); err != nil {
			return err
		}
		return dropped(f.AddMany(ctx, []int{1, 2}))
	},
}

func TestExpiryGoesWithTheWrite(t *testing.T) {
	conform(t, func(e *env) {
		for name, write := range writes {
			ttl := func() (time.Duration, error) { return bound.NewValue[string](e.c, name).TTL(ctx) }
			assert.ErrorIs(e, write(e.c, name, expiry{renew: -time.Second}), client.ErrInvalid, name)
			e.fails(client.ErrNotFound)(ttl())
			e.ok(write(e.c, name, expiry{}))
			e.is(client.NoExpiry)(ttl())
			e.ok(write(e.c, name, expiry{ifNone: time.Hour}))
			e.ok(write(e.c, name, expiry{ifNone: 5 * time.Hour}))
			e.near(60*minute, minute)(ttl())
			e.ok(write(e.c, name, expiry{renew: 2 * time.Hour}))
			e.ok(write(e.c, name, expiry{}))
			e.near(120*minute, minute)(ttl())
			e.ok(write(e.c, name, expiry{deadline: time.Now().Add(30 * time.Minute)}))
			e.near(30*minute, minute)(ttl())

			other := e.c.Key(name + ":other")
			if name == "List.Push" {
				e.ok(e.rdb.SAdd(ctx, other, "x").Err())
			} else {
				e.ok(e.rdb.RPush(ctx, other, "x").Err())
			}
			assert.ErrorIs(e, write(e.c, name+":other", expiry{renew: time.Hour}), client.ErrWrongType, name)
			e.is(-1)(e.rdb.PTTL(ctx, other).Result())
		}
	})
}

func TestATTLIsRoundedUpToAMillisecond(t *testing.T) {
	conform(t, func(e *env) {
		v := bound.NewValue[string](e.c, "v").WithTTL(1001 * time.Microsecond)
		sent := make(chan []any, 10)
		e.rdb.AddHook(around(func(cmds []redis.Cmder, send func() error) error {
			for _, cmd := range cmds {
				if cmd.Name() == "set" {
					sent <- cmd.Args()
				}
			}
			return send()
		}))
		e.ok(v.Set(ctx, "x"))
		assert.Equal(e, []any{"px", int64(2)}, (<-sent)[3:])
		assert.Eventually(e, func() bool { return !must(v.Exists(ctx)) }, 3*time.Second, time.Millisecond)
	})
}

func TestLargeCountersStayExactWithATTL(t *testing.T) {
	conform(t, func(e *env) {
		const big = int64(1<<62 + 1)
		e.is(big)(bound.NewValue[int64](e.c, "v").WithTTL(time.Hour).IncrBy(ctx, big))
		h := bound.NewHash[int64](e.c, "h").WithTTL(time.Hour)
		e.is(-big)(h.IncrBy(ctx, "f", -big))
		if e.Has(harness.Overflows) {
			e.fails(client.ErrOverflow)(h.IncrBy(ctx, "f", -big))
		}
	})
}

// sameBytes checks that go-redis and a handle write the same bytes for v, and that
// each reads what the other wrote.
func sameBytes[T any](e *env, v T, cd ...codec.Codec[T]) {
	e.Helper()
	byHand, byHandle := bound.NewValue[T](e.c, "hand"), bound.NewValue[T](e.c, "handle")
	for _, cd := range cd {
		byHand, byHandle = byHand.WithCodec(cd), byHandle.WithCodec(cd)
	}
	e.ok(e.rdb.Set(ctx, byHand.Key(), v, 0).Err())
	e.ok(byHandle.Set(ctx, v))
	e.is(must(e.rdb.Get(ctx, byHand.Key()).Result()))(e.rdb.Get(ctx, byHandle.Key()).Result())
	e.is(v)(byHand.Get(ctx))
}

func plainAndPointer[T any](e *env, v T) {
	e.Helper()
	sameBytes(e, &v)
	sameBytes(e, v)
	if _, unreadable := any(v).(uintptr); !unreadable { // go-redis cannot read this one
		var back T
		e.ok(e.rdb.Get(ctx, e.c.Key("handle")).Scan(&back))
		assert.Equal(e, v, back)
	}
}

func TestEveryTypeOfGoRedisHasTheSameBytes(t *testing.T) {
	everywhere(t, func(e *env) {
		plainAndPointer(e, "héllo\x00\xff")
		plainAndPointer(e, "")
		plainAndPointer(e, -1<<31)
		plainAndPointer(e, int8(-128))
		plainAndPointer(e, int16(-32768))
		plainAndPointer(e, int32(-1<<31))
		plainAndPointer(e, int64(-1<<63))
		plainAndPointer(e, uint(1<<32-1))
		plainAndPointer(e, uint8(255))
		plainAndPointer(e, uint16(65535))
		plainAndPointer(e, uint32(1<<32-1))
		plainAndPointer(e, uint64(1<<64-1))
		plainAndPointer(e, uintptr(7))
		plainAndPointer(e, float32(0.1))
		plainAndPointer(e, 1e-30)
		plainAndPointer(e, 1.5e300)
		plainAndPointer(e, math.Inf(-1))
		plainAndPointer(e, true)
		plainAndPointer(e, false)
		plainAndPointer(e, 90*time.Minute)
		plainAndPointer(e, time.Date(2020, 2, 29, 1, 2, 3, 4500, time.UTC))
		plainAndPointer(e, time.Date(2020, 2, 29, 1, 2, 3, 0, time.FixedZone("", 19800)))
		sameBytes(e, []byte{0, 255})
		sameBytes(e, net.ParseIP("10.0.0.1"))
		sameBytes(e, net.IP{10, 0, 0, 1})
		sameBytes(e, must(url.Parse("redis://localhost/a?b")))
		sameBytes(e, uuid.MustParse("6ba7b810-9dad-11d1-80b4-00c04fd430c8"), codec.Binary[uuid.UUID]())
		sameBytes(e, decimal.RequireFromString("12.34"), codec.Binary[decimal.Decimal]())

		_, err := bound.NewValue[uuid.UUID](e.c, "hand").GetAndDelete(ctx)
		assert.ErrorIs(e, err, client.ErrInvalid)
		assert.ErrorContains(e, err, "codec.Text or codec.Binary")
		e.is(1)(e.rdb.Exists(ctx, e.c.Key("hand")).Result())
	})
}

func TestErrorsNameTheOperationAndKey(t *testing.T) {
	conform(t, func(e *env) {
		h := bound.NewHash[int](e.c, "h")
		_, err := h.Get(ctx, "f")
		assert.ErrorIs(e, err, redis.Nil)

		e.ok(e.rdb.HSet(ctx, h.Key(), "f", "seven").Err())
		_, err = h.Get(ctx, "f")
		e.undecodable(err, h.Key(), "f")
		assert.ErrorContains(e, err, "rediskit: Hash.Get: ")

		_, err = bound.NewValue[int](e.c, "h").Get(ctx)
		assert.ErrorIs(e, err, client.ErrWrongType)
		assert.ErrorAs(e, err, new(redis.Error))
	})
}

func TestOddTextStaysData(t *testing.T) {
	odd := []string{"", "\x00\x01\r\n", "\xff\xfe", "ключ🔑", "{", "}", "a{}b", "a{b", "{a}b", "*?[a]\\", "'); redis.call('FLUSHALL') --", "]]"}
	conform(t, func(e *env) {
		for i, text := range odd {
			c := e.c.WithPrefix(strconv.Itoa(i))
			h := bound.NewHash[string](c, "h"+text).WithTTL(time.Hour)
			e.ok(h.Set(ctx, text, text))
			e.is(text)(h.Get(ctx, text))
			e.has(scan.Entry[string]{Field: text, Value: text})(scan.Collect(h.Scan(ctx, scan.Options{})))

			places := geo.New[string](c, "g"+text)
			e.is(true)(places.AddIfAbsent(ctx, text, geo.Point{}))
			assert.Equal(e, text, must(places.SearchAround(ctx, text, geo.Query{Radius: 10}))[0].Member)

			uv := bound.NewHLL[string](c, "u"+text)
			e.ok(uv.Add(ctx, text, "other"))
			e.is(2)(uv.CountUnion(ctx, uv))

			f := bloom.New[string](c, "b"+text, bloom.Config{Capacity: 100, ErrorRate: 0.001})
			e.ok(f.Build(ctx, rows(text)))
			e.is([]bool{true, false})(f.ContainsMany(ctx, []string{text, text + "x"}))
			week := bloom.NewRolling[string](c, "r"+text, roomy, bloom.Window{Period: time.Hour, Keep: 3})
			e.is(true)(week.Add(ctx, text))
			e.is(true)(week.Contains(ctx, text))

			if e.Has(harness.Locks) {
				lease := must(lock.New(c, lock.Options{}).TryLock(ctx, "l"+text))
				e.ok(lease.Unlock(ctx))
			}
		}
	})
}

func TestOpenReachesEveryTopology(t *testing.T) {
	everywhere(t, func(e *env) {
		if e.URL == "" {
			e.Skip("no URL describes this target")
		}
		c := must(client.Open(ctx, e.URL))
		v := bound.NewValue[int](c.WithPrefix(e.c.Key("")), "v")
		e.ok(v.Set(ctx, 7))
		e.is("7")(e.rdb.Get(ctx, v.Key()).Result())
		e.ok(c.Close())
		e.fails(client.ErrClosed)(v.Get(ctx))
	})
}

func TestOpenReachesAUnixSocket(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	e := onServer(t, at(ownServer(t, harness.Redis8, "--unixsocket", socket).Addr))
	c := must(client.Open(ctx, "unix://"+socket))
	defer c.Close()
	e.ok(bound.NewValue[int](c, "v").Set(ctx, 7))
	e.is("7")(e.rdb.Get(ctx, "v").Result())
}
