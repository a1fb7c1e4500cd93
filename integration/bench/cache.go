package main

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	rediscache "github.com/go-redis/cache/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis/rueidisaside"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/cache"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// cacheCases compare the cache with go-redis/cache and rueidisaside. A row is a text or a struct,
// and each library stores it in its default form; rueidisaside has none, and gets JSON.
func cacheCases() []Case {
	text := rowKind[string]{
		name:   "text",
		row:    func(id int) string { return textsFrom(id, 1, 100)[0] },
		encode: func(row *string) (string, error) { return *row, nil },
		decode: func(data string) (string, error) { return data, nil },
	}
	record := rowKind[user]{
		name: "struct",
		row:  func(id int) user { return user{Name: "user " + strconv.Itoa(id), Age: id % 100} },
		encode: func(row *user) (string, error) {
			data, err := json.Marshal(row)
			return string(data), err
		},
		decode: func(data string) (row user, err error) {
			err = json.Unmarshal([]byte(data), &row)
			return row, err
		},
	}
	return slices.Concat(text.cases(), record.cases(), []Case{stampedeCase()}, millionCases())
}

// rowKind is a type of row, and how hand-written code stores it.
type rowKind[V any] struct {
	name   string
	row    func(id int) V
	encode func(*V) (string, error)
	decode func(string) (V, error)
}

func (k rowKind[V]) cases() []Case {
	const goroutines, hits, many, hot = 256, 4096, 100, 1000
	return []Case{{
		Name: "cache/hits/256/" + k.name, Items: hits, Targets: []Target{{Ratio: 3}},
		Sides: func(s *Site) []Side {
			crowd := s.Crowd(goroutines)
			side := func(name string, get func(id int) V) Side {
				results := make([]V, hits)
				side := crowd.Side(name, hits, func(i int) { results[i] = get(i % 1000) })
				side.Result = func() any { return results }
				return side
			}
			return []Side{side("rediskit", getter(k.ours(pipeline.Auto(s.Kit)))), side("go-redis/cache", k.goRedisCache(s.Redis))}
		},
	}, {
		Name: "cache/get-many/100/" + k.name, Items: 5 * many,
		Targets: []Target{{Peers: "go-redis/cache", Ratio: 10}, {Peers: "MGET", Ratio: 0.9}},
		Sides: func(s *Site) []Side {
			ids := slices.Collect(counting(many))
			rows, peer := k.ours(s.Kit), k.goRedisCache(s.Redis)
			must(rows.GetMany(ctx, ids))
			return []Side{
				repeating("rediskit", 5, func(int) map[int]V { return must(rows.GetMany(ctx, ids)) }),
				repeating("MGET", 5, func(int) map[int]V { return k.mget(s.Redis, ids) }),
				repeating("go-redis/cache", 5, func(int) map[int]V {
					found := make(map[int]V, len(ids))
					for _, id := range ids {
						found[id] = peer(id)
					}
					return found
				}),
			}
		},
	}, {
		Name: "cache/hot-hits/" + k.name, Items: hot, Targets: []Target{{Ratio: 0.7}},
		Sides: func(s *Site) []Side {
			rdb := redis.NewClient(&redis.Options{Addr: s.servers[0].Addr, ClientSideCacheConfig: &redis.ClientSideCacheConfig{}})
			aside := must(rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: s.RueidisOption()}))
			s.closers = append(s.closers, func() { _ = rdb.Close() }, aside.Close)
			ours, peer := getter(k.ours(client.New(rdb))), k.rueidisAside(aside)
			return []Side{
				repeating("rediskit", hot, func(i int) V { return ours(i % 100) }),
				repeating("rueidisaside", hot, func(i int) V { return peer(i % 100) }),
			}
		},
	}}
}

func (k rowKind[V]) ours(c *client.Client) *cache.Cache[int, V] {
	return cache.New(bound.NewValues[int, V](c, "kit:"), func(_ context.Context, ids []int) (map[int]V, error) {
		rows := make(map[int]V, len(ids))
		for _, id := range ids {
			rows[id] = k.row(id)
		}
		return rows, nil
	}, cache.Options{TTL: time.Hour})
}

func getter[V any](rows *cache.Cache[int, V]) func(id int) V {
	return func(id int) V { return must(rows.Get(ctx, id)) }
}

func (k rowKind[V]) goRedisCache(rdb redis.UniversalClient) func(id int) V {
	peer := rediscache.New(&rediscache.Options{Redis: rdb})
	return func(id int) (row V) {
		load := func(*rediscache.Item) (any, error) { return k.row(id), nil }
		check(peer.Once(&rediscache.Item{Ctx: ctx, Key: "once:" + strconv.Itoa(id), Value: &row, TTL: time.Hour, Do: load}))
		return row
	}
}

func (k rowKind[V]) rueidisAside(peer rueidisaside.CacheAsideClient) func(id int) V {
	return func(id int) V {
		load := func(context.Context, string) (string, error) { return k.encode(new(k.row(id))) }
		return must(k.decode(must(peer.Get(ctx, time.Hour, "aside:"+strconv.Itoa(id), load))))
	}
}

func (k rowKind[V]) mget(rdb redis.UniversalClient, ids []int) map[int]V {
	keys := each(ids, func(id int) string { return "kit:" + strconv.Itoa(id) })
	found := make(map[int]V, len(ids))
	for i, value := range must(rdb.MGet(ctx, keys...).Result()) {
		if data, exists := value.(string); exists {
			found[ids[i]] = must(k.decode(data))
		}
	}
	return found
}

// millionCases get 1,000,000 ids in one call, from Redis and from the loader.
func millionCases() []Case {
	numbers := rowKind[int]{row: func(id int) int { return id }}
	getMany := func(warm bool) job {
		return func(s *Site, n int) (prepare, run func(), done func() int64) {
			rows, ids := numbers.ours(s.Kit), slices.Collect(counting(n))
			var found int
			run = func() { found = len(must(rows.GetMany(ctx, ids))) }
			prepare = func() {}
			if warm {
				prepare = run
			}
			return prepare, run, func() int64 { return int64(found) }
		}
	}
	// The limit is the result, a map of 38 MB, and the 20 MB of a bulk call, with a quarter more for garbage.
	const megabytes = 1.25 * (38 + 20)
	return slices.Concat(scaled("cache-hits", 100_000, megabytes, getMany(true)), scaled("cache-misses", 100_000, megabytes, getMany(false)))
}
