package integration

import (
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

type countedShop struct {
	Name  string `json:"name"`
	Stars int    `json:"stars"`
}

// swapsByMeaning lets store write bytes that the codec would not, and swaps from what Get reads.
func swapsByMeaning[V any](e *env, store func(v *bound.Value[V]), next V) {
	ways := map[string]func(v *bound.Value[V], old V) (bool, error){
		"directly": func(v *bound.Value[V], old V) (bool, error) { return v.CompareAndSwap(ctx, old, next) },
		"through Auto": func(_ *bound.Value[V], old V) (bool, error) {
			return bound.NewValue[V](pipeline.Auto(e.c), "v").CompareAndSwap(ctx, old, next)
		},
		"in a Batch": func(v *bound.Value[V], old V) (bool, error) {
			return sendOp("in a Batch", e.c, v.CompareAndSwapOp(old, next))
		},
	}
	for name, swap := range ways {
		v := bound.NewValue[V](e.c, "v")
		subtest(e, name, func(e *env) {
			store(v)
			e.is(true)(v.Expire(ctx, time.Hour))
			old := must(v.Get(ctx))
			e.is(false)(swap(v, next))
			e.is(old)(v.Get(ctx))
			e.is(true)(swap(v, old))
			e.is(next)(v.Get(ctx))
			e.near(60*minute, minute)(v.TTL(ctx))
			e.is(false)(swap(v, old))
		})
	}
}

func TestCompareAndSwapComparesValuesAndNotBytes(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	subtest(e, "a sum of the server", func(e *env) {
		swapsByMeaning(e, func(v *bound.Value[float64]) {
			e.ok(v.Set(ctx, 1000))
			must(v.IncrByFloat(ctx, 1.8))
		}, 5)
	})
	subtest(e, "JSON of another client", func(e *env) {
		swapsByMeaning(e, func(v *bound.Value[countedShop]) {
			e.ok(e.rdb.Set(ctx, v.Key(), `{ "stars": 4, "name": "Deli" }`, 0).Err())
		}, countedShop{Name: "Deli", Stars: 5})
	})
}

// incrementing is a change in place, of a Value and of a field of a Hash.
type incrementing struct {
	by      int64
	byFloat float64
	text    string // to append, which only a Value can
}

// checkIncrement stores start, applies change, and expects the error want. Then the value
// must be end. A change that is refused must not create a missing key either.
func checkIncrement[V any](e *env, start V, change incrementing, want error, end V) {
	for _, ttl := range []time.Duration{0, time.Hour} {
		subtest(e, fmt.Sprintf("%T %v %+v with a TTL of %v", start, start, change, ttl), func(e *env) {
			v := bound.NewValue[V](e.c, "v").WithTTL(ttl)
			h := bound.NewHash[V](e.c, "h").WithTTL(ttl)
			apply := func() {
				switch {
				case change.text != "":
					e.fails(want)(v.Append(ctx, change.text))
				case change.byFloat != 0:
					e.fails(want)(v.IncrByFloat(ctx, change.byFloat))
					e.fails(want)(h.IncrByFloat(ctx, "f", change.byFloat))
				default:
					e.fails(want)(v.IncrBy(ctx, change.by))
					e.fails(want)(h.IncrBy(ctx, "f", change.by))
				}
			}
			if want != nil && reflect.ValueOf(start).IsZero() {
				apply()
				assert.Empty(e, e.keys())
			}
			e.ok(v.Set(ctx, start))
			e.ok(h.Set(ctx, "f", start))
			apply()
			e.is(end)(v.Get(ctx))
			if change.text == "" {
				e.is(end)(h.Get(ctx, "f"))
			}
		})
	}
}

func TestAnIncrementNeverStoresWhatGetCannotRead(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	checkIncrement[uint8](e, 0, incrementing{by: 300}, client.ErrOverflow, 0)
	checkIncrement[uint8](e, 250, incrementing{by: 6}, client.ErrOverflow, 250)
	checkIncrement[uint8](e, 250, incrementing{by: 5}, nil, 255)
	checkIncrement[uint8](e, 250, incrementing{by: -250}, nil, 0)
	checkIncrement[int8](e, -128, incrementing{by: -1}, client.ErrOverflow, -128)
	checkIncrement[int8](e, -128, incrementing{by: 255}, nil, 127)
	checkIncrement[int32](e, math.MaxInt32, incrementing{by: 1}, client.ErrOverflow, math.MaxInt32)
	checkIncrement[uint64](e, 0, incrementing{by: -1}, client.ErrOverflow, 0)
	checkIncrement[uint](e, 1<<60, incrementing{by: -1<<60 - 1}, client.ErrOverflow, 1<<60)
	checkIncrement[float32](e, 0, incrementing{byFloat: 1e39}, client.ErrOverflow, 0)
	checkIncrement(e, math.MaxFloat64, incrementing{byFloat: math.MaxFloat64}, client.ErrOverflow, math.MaxFloat64)
	checkIncrement(e, 1.0, incrementing{by: 1}, nil, 2)

	checkIncrement(e, countedShop{}, incrementing{by: 1}, client.ErrInvalid, countedShop{})
	checkIncrement(e, countedShop{}, incrementing{byFloat: 0.5}, client.ErrInvalid, countedShop{})
	checkIncrement(e, countedShop{}, incrementing{text: "x"}, client.ErrInvalid, countedShop{})
	checkIncrement(e, false, incrementing{by: 2}, client.ErrInvalid, false)
	checkIncrement(e, 0, incrementing{byFloat: 0.5}, client.ErrInvalid, 0)
	checkIncrement(e, 0, incrementing{text: "x"}, client.ErrInvalid, 0)

	checkIncrement(e, "1", incrementing{by: 1}, nil, "2")
	checkIncrement(e, "1", incrementing{byFloat: 0.5}, nil, "1.5")
	checkIncrement(e, "1", incrementing{text: "x"}, nil, "1x")
}

func TestAnIncrementThatOverflowsInABatchFailsAlone(t *testing.T) {
	t.Parallel()
	e, _ := onOwnRedis(t, redis.UniversalOptions{})
	h := bound.NewHash[uint8](e.c, "h").WithTTL(time.Hour)
	b := pipeline.NewBatch(e.c)
	first := pipeline.Queue(b, h.IncrByOp("f", 200))
	second := pipeline.Queue(b, h.IncrByOp("f", 100))
	third := pipeline.Queue(b, h.IncrByOp("f", -100))
	assert.ErrorIs(t, b.Exec(ctx), client.ErrOverflow)
	e.is(200)(first.Result())
	e.fails(client.ErrOverflow)(second.Result())
	e.is(100)(third.Result())
}
