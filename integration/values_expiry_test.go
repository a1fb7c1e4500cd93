package integration

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/lock"
)

func TestATTLBelowAMillisecondIsRefusedWithAHint(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	refused := func(about string, err error) {
		t.Helper()
		if assert.ErrorIs(t, err, client.ErrInvalid, about) {
			assert.Regexp(t, `time\.Second|unit|nanosecond`, err.Error(), about)
		}
	}
	for _, ttl := range []time.Duration{3600, time.Millisecond - 1} {
		for _, call := range expiringCalls {
			c := seedFor(e, e.c, call)
			before := storedState(e, c, call)
			refused(call.name+" WithTTL", dropped(call.run(bindEvery(c, expiry{renew: ttl}))))
			refused(call.name+" WithTTLIfNone", dropped(call.run(bindEvery(c, expiry{ifNone: ttl}))))
			assert.Equal(t, before, storedState(e, c, call), call.name)
		}

		h := bindEvery(e.c.WithPrefix(ttl.String()), expiry{renew: ttl})
		refused("bloom.Create", dropped(h.filter.Create(ctx)))
		refused("bloom.Build", h.filter.Build(ctx, rows(1)))
		e.ok(h.other.hash.Set(ctx, "f", 1))
		refused("ExpireField", dropped(h.other.hash.ExpireField(ctx, "f", ttl)))
		refused("Expire", dropped(h.other.hash.Expire(ctx, ttl)))
		e.is(client.NoExpiry)(h.other.hash.TTL(ctx))
		e.is(client.NoExpiry)(h.other.hash.FieldTTL(ctx, "f"))

		lease := must(e.locker(lock.Options{}).Lock(ctx, ttl.String()))
		refused("Extend", lease.Extend(ctx, ttl))
		assert.NoError(t, lease.Unlock(ctx))
	}
	assert.NoError(t, bound.NewValue[int](e.c, "least").WithTTL(time.Millisecond).Set(ctx, 1))
}

func TestKeepTTLKeepsTheExpiryOrItsLack(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	for _, call := range expiringCalls {
		for _, expires := range []bool{true, false} {
			subtest(e, fmt.Sprint(call.name, ", expires: ", expires), func(e *env) {
				plain := bindEvery(seedFor(e, e.c, call), expiry{})
				want := must(call.run(plain))

				h := bindEvery(seedFor(e, e.c, call), expiry{renew: redis.KeepTTL})
				if expires {
					e.ok(e.rdb.Expire(ctx, h.value.Key(), time.Hour).Err())
				}
				e.is(want)(call.run(h))
				switch {
				case !must(plain.value.Exists(ctx)):
					e.is(false)(h.value.Exists(ctx))
				case expires:
					e.near(60*minute, minute)(h.value.TTL(ctx))
				default:
					e.is(client.NoExpiry)(h.value.TTL(ctx))
				}
			})
		}
	}
}

func TestAWriteThatFailsLeavesTheTTLUnchanged(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	failing := map[error][]handleCall{
		client.ErrNotFound: {
			{"List.Insert", func(h *everyHandle) (any, error) { return h.list.Insert(ctx, bound.Front, 404, 2) }},
			{"List.Set", func(h *everyHandle) (any, error) { return nil, h.list.Set(ctx, 404, 2) }},
			{"List.Move", func(h *everyHandle) (any, error) {
				must(h.other.list.Delete(ctx))
				return h.other.list.Move(ctx, bound.Front, h.list, bound.Back)
			}},
			{"geo.StoreSearchAround", func(h *everyHandle) (any, error) {
				return h.places.StoreSearchAround(ctx, h.other.places, 404, someCircle)
			}},
		},
		client.ErrOverflow: {
			{"BitField.IncrBy", func(h *everyHandle) (any, error) { return h.packed.IncrBy(ctx, 0, 300) }},
			{"Hash.IncrBy", func(h *everyHandle) (any, error) { return h.hash.IncrBy(ctx, "f", math.MaxInt64) }},
		},
	}
	for want, calls := range failing {
		for _, call := range calls {
			subtest(e, call.name, func(e *env) {
				c := seedFor(e, e.c, call)
				key := bound.NewValue[int](c, mainKey)
				e.fails(want)(call.run(bindEvery(c, expiry{ifNone: time.Hour})))
				e.is(client.NoExpiry)(key.TTL(ctx))

				e.is(true)(key.Expire(ctx, time.Hour))
				e.fails(want)(call.run(bindEvery(c, expiry{renew: 5 * time.Hour})))
				e.fails(want)(call.run(bindEvery(c, expiry{deadline: time.Now().Add(9 * time.Hour)})))
				e.near(60*minute, minute)(key.TTL(ctx))
			})
		}
	}
}

func TestAnAddToAFullFilterLeavesTheTTLUnchanged(t *testing.T) {
	on(t, []string{"redis", "redisbloom", "kvrocks"}, func(e *env) {
		backends(e, func(e *env, cfg bloom.Config) {
			f := bloom.New[string](e.c, "full", bloom.Config{Capacity: 100, ErrorRate: 0.001, Fixed: true, Backend: cfg.Backend})
			must(f.Create(ctx))
			var refused string
			for _, item := range numbered("i", 1000) {
				if errors.Is(dropped(f.Add(ctx, item)), bloom.ErrFull) {
					refused = item
					break
				}
			}
			require.NotEmpty(e, refused)

			e.is(true)(f.Expire(ctx, time.Hour))
			e.fails(bloom.ErrFull)(f.WithTTL(5*time.Hour).Add(ctx, refused))
			e.near(60*minute, minute)(f.TTL(ctx))
			e.fails(bloom.ErrFull)(f.WithTTL(9*time.Hour).AddMany(ctx, []string{refused, refused}))
			e.near(60*minute, minute)(f.TTL(ctx))
		})
	})
}
