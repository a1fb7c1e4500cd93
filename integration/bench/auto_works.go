package main

import (
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/zeebo/xxh3"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// The expiry of every write that has one.
const (
	expiry        = time.Hour
	expirySeconds = int64(expiry / time.Second)
)

var (
	scatteredReads = []Target{{Peers: atDefaults, Ratio: 2}, {Peers: rueidisTuned, Ratio: 1.3}}
	onOneKey       = []Target{{Peers: atDefaults, Ratio: 2}, {Peers: atDefaults, Metric: p99, Ratio: 1}}

	hashGetWork     = work{name: "hash-get", targets: onOneKey, prepare: hashGets(false)}
	hllAddWork      = work{name: "hll-add", targets: onOneKey, prepare: hllAdds(false)}
	bloomLookupWork = work{name: "bloom-lookup", module: true, targets: onOneKey, prepare: bloomLookups}
	bloomAddWork    = work{name: "bloom-add", module: true, targets: onOneKey, prepare: bloomAdds}

	// works run in every place, size and crowd.
	works = []work{
		{name: "get", targets: scatteredReads, prepare: gets(false)},
		{name: "get-misses", targets: scatteredReads, prepare: gets(true)},
		{name: "set-ttl", targets: []Target{{Ratio: 1}}, prepare: expiringSets},
		{name: "incr-ttl", oneSize: true, targets: []Target{{Ratio: 3}}, prepare: expiringIncrements},
		{name: "hll-add-ttl", targets: onOneKey, prepare: expiringHLLAdds},
		hashGetWork, bloomLookupWork, bloomAddWork,
	}
	// furtherWorks run in one setting, and loneWorks from one goroutine.
	furtherWorks = []work{
		hllAddWork,
		{name: "hll-add-scattered", targets: []Target{{Ratio: 1}}, prepare: hllAdds(true)},
		{name: "hash-get-scattered", targets: []Target{{Ratio: 1}}, prepare: hashGets(true)},
	}
	loneWorks = []work{hashGetWork, hllAddWork, bloomLookupWork, bloomAddWork}
)

// fingerprint stands for a value by its length and its end, and is 0 for a miss.
func fingerprint(value string, err error) int64 {
	if err == nil {
		return int64(len(value)) + int64(xxh3.HashString(value[len(value)-small:]))
	}
	if errors.Is(err, redis.Nil) || errors.Is(err, client.ErrNotFound) || rueidis.IsRedisNil(err) {
		return 0
	}
	panic(err)
}

// yes stands for a bool.
func yes(answer bool, err error) int64 {
	if must(answer, err) {
		return 1
	}
	return 0
}

// done stands for the result of a call that has none.
func done(err error) int64 {
	check(err)
	return 0
}

// keysOf returns the keys of n calls: one for each, or the same for all.
func keysOf(n int, scattered bool) []string {
	keys := numbered("key:", n)
	if scattered {
		return keys
	}
	return each(keys, func(string) string { return keys[0] })
}

// takeAll describes all data, with which keys expire, and deletes it.
func (s *Site) takeAll() any {
	defer s.Flush()
	return s.Digest()
}

// takeHLL is takeAll for an HLL, whose bytes depend on the order of its adds.
func (s *Site) takeHLL(key string) any {
	defer s.Flush()
	return []any{must(s.Redis.PFCount(ctx, key).Result()), must(s.Redis.TTL(ctx, key).Result()) > 0}
}

// gets reads a key for each call. With misses, every tenth is absent.
func gets(misses bool) func(*Site, int, int) forms {
	return func(s *Site, n, size int) forms {
		keys := keysOf(n, true)
		var stores []redis.Cmder
		for i, value := range texts(n, size) {
			if !misses || i%10 != 0 {
				stores = append(stores, redis.NewCmd(ctx, "set", keys[i], value))
			}
		}
		send(s, stores)
		return forms{
			ours: func(c *client.Client) func(int) int64 {
				return func(i int) int64 { return fingerprint(bound.NewValue[string](c, keys[i]).Get(ctx)) }
			},
			goRedis: func(r sender, i int) int64 { return fingerprint(r.Get(ctx, keys[i]).Result()) },
			rueidis: func(r rueidis.Client, i int) int64 {
				return fingerprint(r.Do(ctx, r.B().Get().Key(keys[i]).Build()).ToString())
			},
		}
	}
}

func expiringSets(s *Site, n, size int) forms {
	keys := keysOf(n, true)
	values := texts(n, size)
	return forms{
		take: s.takeAll,
		ours: func(c *client.Client) func(int) int64 {
			return func(i int) int64 { return done(bound.NewValue[string](c, keys[i]).WithTTL(expiry).Set(ctx, values[i])) }
		},
		goRedis: func(r sender, i int) int64 { return done(r.Set(ctx, keys[i], values[i], expiry).Err()) },
		rueidis: func(r rueidis.Client, i int) int64 {
			return done(r.Do(ctx, r.B().Set().Key(keys[i]).Value(values[i]).ExSeconds(expirySeconds).Build()).Error())
		},
	}
}

// thenExpire sends a write and the expiry of its key together, and returns the write's reply.
func thenExpire(r rueidis.Client, key string, write rueidis.Completed) rueidis.RedisResult {
	replies := r.DoMulti(ctx, write, r.B().Expire().Key(key).Seconds(expirySeconds).Build())
	check(replies[1].Error())
	return replies[0]
}

// expiringIncrements counts in 12 fields of one hash.
func expiringIncrements(s *Site, _, _ int) forms {
	const key, hot = "views", 12
	fields := numbered("page:", hot)
	return forms{
		paired: true, anyOrder: true, take: s.takeAll,
		ours: func(c *client.Client) func(int) int64 {
			views := bound.NewHash[int64](c, key).WithTTL(expiry)
			return func(i int) int64 { return must(views.IncrBy(ctx, fields[i%hot], 1)) }
		},
		goRedis: func(r sender, i int) int64 {
			total := r.HIncrBy(ctx, key, fields[i%hot], 1)
			check(r.Expire(ctx, key, expiry).Err())
			return must(total.Result())
		},
		rueidis: func(r rueidis.Client, i int) int64 {
			return must(thenExpire(r, key, r.B().Hincrby().Key(key).Field(fields[i%hot]).Increment(1).Build()).AsInt64())
		},
	}
}

func expiringHLLAdds(s *Site, n, size int) forms {
	const key = "visitors"
	items := texts(n, size)
	return forms{
		paired: true, take: func() any { return s.takeHLL(key) },
		ours: func(c *client.Client) func(int) int64 {
			visitors := bound.NewHLL[string](c, key).WithTTL(expiry)
			return func(i int) int64 { return done(visitors.Add(ctx, items[i])) }
		},
		goRedis: func(r sender, i int) int64 {
			add := r.PFAdd(ctx, key, items[i])
			check(r.Expire(ctx, key, expiry).Err())
			return done(add.Err())
		},
		rueidis: func(r rueidis.Client, i int) int64 {
			return done(thenExpire(r, key, r.B().Pfadd().Key(key).Element(items[i]).Build()).Error())
		},
	}
}

func hllAdds(scattered bool) func(*Site, int, int) forms {
	return func(s *Site, n, size int) forms {
		keys := keysOf(n, scattered)
		items := texts(n, size)
		return forms{
			take: func() any { return s.takeHLL(keys[0]) },
			ours: func(c *client.Client) func(int) int64 {
				if scattered {
					return func(i int) int64 { return done(bound.NewHLL[string](c, keys[i]).Add(ctx, items[i])) }
				}
				visitors := bound.NewHLL[string](c, keys[0])
				return func(i int) int64 { return done(visitors.Add(ctx, items[i])) }
			},
			goRedis: func(r sender, i int) int64 { return done(r.PFAdd(ctx, keys[i], items[i]).Err()) },
			rueidis: func(r rueidis.Client, i int) int64 {
				return done(r.Do(ctx, r.B().Pfadd().Key(keys[i]).Element(items[i]).Build()).Error())
			},
		}
	}
}

// hashGets reads a field of its own for each call.
func hashGets(scattered bool) func(*Site, int, int) forms {
	return func(s *Site, n, size int) forms {
		keys := keysOf(n, scattered)
		fields := numbered("field:", n)
		var stores []redis.Cmder
		for i, value := range texts(n, size) {
			stores = append(stores, redis.NewCmd(ctx, "hset", keys[i], fields[i], value))
		}
		send(s, stores)
		return forms{
			ours: func(c *client.Client) func(int) int64 {
				if scattered {
					return func(i int) int64 { return fingerprint(bound.NewHash[string](c, keys[i]).Get(ctx, fields[i])) }
				}
				hash := bound.NewHash[string](c, keys[0])
				return func(i int) int64 { return fingerprint(hash.Get(ctx, fields[i])) }
			},
			goRedis: func(r sender, i int) int64 { return fingerprint(r.HGet(ctx, keys[i], fields[i]).Result()) },
			rueidis: func(r rueidis.Client, i int) int64 {
				return fingerprint(r.Do(ctx, r.B().Hget().Key(keys[i]).Field(fields[i]).Build()).ToString())
			},
		}
	}
}

const sharedFilterKey = "seen"

// sharedFilter is a native filter, which all sides use.
func sharedFilter(c *client.Client) *bloom.Filter[string] {
	return bloom.New[string](c, sharedFilterKey, bloom.Config{Capacity: 1_000_000, ErrorRate: 0.001})
}

// refill replaces the shared filter with one that holds every other item.
func refill(s *Site, items []string) {
	f := sharedFilter(s.Kit)
	must(f.Delete(ctx))
	must(f.Create(ctx))
	must(f.AddMany(ctx, everyOther(items)))
}

func bloomLookups(s *Site, n, size int) forms {
	items := texts(n, size)
	refill(s, items)
	return forms{
		ours: func(c *client.Client) func(int) int64 {
			f := sharedFilter(c)
			return func(i int) int64 { return yes(f.Contains(ctx, items[i])) }
		},
		goRedis: func(r sender, i int) int64 { return yes(r.BFExists(ctx, sharedFilterKey, items[i]).Result()) },
		rueidis: func(r rueidis.Client, i int) int64 {
			return yes(r.Do(ctx, r.B().BfExists().Key(sharedFilterKey).Item(items[i]).Build()).AsBool())
		},
	}
}

func bloomAdds(s *Site, n, size int) forms {
	items := texts(n, size)
	return forms{
		reset: func() { refill(s, items) },
		ours: func(c *client.Client) func(int) int64 {
			f := sharedFilter(c)
			return func(i int) int64 { return yes(f.Add(ctx, items[i])) }
		},
		goRedis: func(r sender, i int) int64 { return yes(r.BFAdd(ctx, sharedFilterKey, items[i]).Result()) },
		rueidis: func(r rueidis.Client, i int) int64 {
			return yes(r.Do(ctx, r.B().BfAdd().Key(sharedFilterKey).Item(items[i]).Build()).AsBool())
		},
	}
}
