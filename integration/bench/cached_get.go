package main

import (
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
)

// cachedGetCases read a value that go-redis holds in its client-side cache.
func cachedGetCases() []Case {
	const key, n = "hot", 500
	return each(sizes, func(size int) Case {
		c := Case{Name: fmt.Sprintf("client-side-cache/get/single/%dB", size), Items: n, Targets: []Target{{Ratio: 1 / 1.4}}}
		c.Sides = func(s *Site) []Side {
			check(s.Redis.Set(ctx, key, texts(1, size)[0], 0).Err())
			rdb := redis.NewClient(&redis.Options{Addr: s.servers[0].Addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
			s.closers = append(s.closers, func() { _ = rdb.Close() })
			value := bound.NewValue[string](client.New(rdb), key)
			return []Side{
				repeating("rediskit", n, func(int) string { return must(value.Get(ctx)) }),
				repeating("go-redis", n, func(int) string { return must(rdb.Get(ctx, key).Result()) }),
			}
		}
		return c
	})
}
