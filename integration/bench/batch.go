package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

func batchCases() (cases []Case) {
	for _, place := range everywhere {
		cases = append(cases, expiringIncrementsCase(place))
		for _, n := range []int{20, 100, 500} {
			for _, size := range sizes {
				cases = append(cases, getsCase(place, n, size))
			}
		}
	}
	cases = append(cases, atomicCase())
	return append(cases, streamCase(),
		mergingCase("set", "SET", func(i int) string { return fmt.Sprint("abc", i) }, func(c *client.Client) func(*pipeline.Batch, string, string) {
			return func(b *pipeline.Batch, key, item string) {
				pipeline.Queue(b, bound.NewValue[string](c, key).SetOp(item))
			}
		}),
		mergingCase("pfadd", "PFADD", func(int) string { return "uv" }, func(c *client.Client) func(*pipeline.Batch, string, string) {
			uv := bound.NewHLL[string](c, "uv")
			return func(b *pipeline.Batch, _, item string) { pipeline.Queue(b, uv.AddOp(item)) }
		}))
}

// execAll runs n Ops in b, and returns their results.
func execAll[T any](b *pipeline.Batch, n int, op func(i int) client.Op[T]) []T {
	futures := make([]*pipeline.Future[T], n)
	for i := range futures {
		futures[i] = pipeline.Queue(b, op(i))
	}
	check(b.Exec(ctx))
	return each(futures, func(f *pipeline.Future[T]) T { return must(f.Result()) })
}

// expiringIncrementsCase counts in 20,000 hashes, and gives each an expiry.
func expiringIncrementsCase(place Place) Case {
	const n = 20_000
	c := Case{
		Name:  fmt.Sprintf("batch/incr-ttl/%v/%d", place, n),
		Place: place, Items: n, Collect: true, Rounds: place.rounds(), Targets: place.targets(Target{Ratio: 1}),
	}
	c.Sides = func(s *Site) []Side {
		keys := numbered("views:", n)
		ours := func(int) []int64 {
			return execAll(pipeline.NewBatch(s.Kit), n, func(i int) client.Op[int64] {
				return bound.NewHash[int64](s.Kit, keys[i]).WithTTL(expiry).IncrByOp("home", 1)
			})
		}
		byHand := func(int) []int64 {
			pipe := s.Redis.Pipeline()
			totals := each(keys, func(key string) *redis.IntCmd {
				total := pipe.HIncrBy(ctx, key, "home", 1)
				pipe.Expire(ctx, key, expiry)
				return total
			})
			must(pipe.Exec(ctx))
			return each(totals, (*redis.IntCmd).Val)
		}
		return writing(s, []Side{repeating("rediskit", 1, ours), repeating("go-redis pipeline", 1, byHand)})
	}
	return c
}

// getsCase reads n keys. They share a hash tag, so that one MGET serves on Cluster too.
func getsCase(place Place, n, size int) Case {
	const batches = 3
	c := Case{
		Name:  fmt.Sprintf("batch/get/%v/%d/%dB", place, n, size),
		Place: place, Items: batches * n, Rounds: place.rounds(), Targets: place.targets(Target{Ratio: 0.8}),
	}
	c.Sides = func(s *Site) []Side {
		keys := numbered("{shop}:", n)
		var pairs []any
		for i, value := range texts(n, size) {
			pairs = append(pairs, keys[i], value)
		}
		check(s.Redis.MSet(ctx, pairs...).Err())
		ours := func(int) []string {
			return execAll(pipeline.NewBatch(s.Kit), n, func(i int) client.Op[string] {
				return bound.NewValue[string](s.Kit, keys[i]).GetOp()
			})
		}
		byHand := func(int) []string {
			return each(must(s.Redis.MGet(ctx, keys...).Result()), func(value any) string { return value.(string) })
		}
		return []Side{repeating("rediskit", batches, ours), repeating("one MGET", batches, byHand)}
	}
	return c
}

// atomicCase appends to five keys in a transaction.
func atomicCase() Case {
	return Case{Name: "batch/atomic", Items: fewCalls, Targets: []Target{{Ratio: 0.9}}, Sides: func(s *Site) []Side {
		keys := numbered("log:", 5)
		return versus(fewCalls, func() { check(s.Redis.Del(ctx, keys...).Err()) },
			func(int) []int64 {
				return execAll(pipeline.NewAtomicBatch(s.Kit), len(keys), func(i int) client.Op[int64] {
					return bound.NewValue[string](s.Kit, keys[i]).AppendOp("entry")
				})
			},
			func(int) []int64 {
				tx := s.Redis.TxPipeline()
				for _, key := range keys {
					tx.Append(ctx, key, "entry")
				}
				return each(must(tx.Exec(ctx)), asInt.goRedis)
			})
	}}
}

// mergingCase sends 10,000 commands of three words.
func mergingCase(name, command string, key func(i int) string, queuer func(*client.Client) func(b *pipeline.Batch, key, item string)) Case {
	const n = 10_000
	return Case{Name: "batch/" + name, Items: n, Collect: true, Targets: []Target{{Ratio: 1.5}}, Sides: func(s *Site) []Side {
		keys, items, r := make([]string, n), numbered("i=", n), s.Rueidis(0)
		for i := range keys {
			keys[i] = key(i)
		}
		var lower any = strings.ToLower(command)
		async := must(s.NewRedis().AsyncAutoPipeline())
		sides := []Side{{Name: "rediskit", Run: func(Metrics) {
			b, queue := pipeline.NewBatch(s.Kit), queuer(s.Kit)
			for i, item := range items {
				queue(b, keys[i], item)
			}
			check(b.Exec(ctx))
		}}, {Name: "go-redis pipeline", Run: func(Metrics) {
			pipe := s.Redis.Pipeline()
			for i, item := range items {
				check(pipe.Process(ctx, redis.NewStatusCmd(ctx, lower, keys[i], item)))
			}
			must(pipe.Exec(ctx))
		}}, {Name: "AsyncAutoPipeline", Run: func(Metrics) {
			cmds := make([]*redis.StatusCmd, n)
			for i, item := range items {
				cmds[i] = redis.NewStatusCmd(ctx, lower, keys[i], item)
				_ = async.Process(ctx, cmds[i])
			}
			for _, cmd := range cmds {
				check(cmd.Err())
			}
		}}, {Name: "rueidis", Run: func(Metrics) {
			cmds := make(rueidis.Commands, n)
			for i, item := range items {
				cmds[i] = r.B().Arbitrary(command).Keys(keys[i]).Args(item).Build()
			}
			for _, reply := range r.DoMulti(ctx, cmds...) {
				check(reply.Error())
			}
		}}}
		return writing(s, sides)
	}}
}

// streamCase sends a long run of increments, each of another field, as fast as they come.
func streamCase() Case {
	const n, size = 200_000, 4096
	return Case{Name: "batcher/stream", OnRequest: true, Collect: true, Items: n, Targets: []Target{{Ratio: 1 / 1.1}}, Sides: func(s *Site) []Side {
		fields, r := numbered("page:", n), s.Rueidis(0)
		return writing(s, []Side{{Name: "rediskit", Run: func(Metrics) {
			b, views := pipeline.NewBatcher(s.Kit, pipeline.BatcherOptions{}), bound.NewHash[int64](s.Kit, "views")
			for _, field := range fields {
				must(pipeline.Submit(ctx, b, views.IncrByOp(field, 1)))
			}
			check(b.Close(ctx))
		}}, {Name: "go-redis pipeline", Run: func(Metrics) {
			for chunk := range slices.Chunk(fields, size) {
				pipe := s.Redis.Pipeline()
				for _, field := range chunk {
					pipe.HIncrBy(ctx, "views", field, 1)
				}
				must(pipe.Exec(ctx))
			}
		}}, {Name: "rueidis", Run: func(Metrics) {
			for chunk := range slices.Chunk(fields, size) {
				cmds := each(chunk, func(field string) rueidis.Completed {
					return r.B().Hincrby().Key("views").Field(field).Increment(1).Build()
				})
				for _, reply := range r.DoMulti(ctx, cmds...) {
					check(reply.Error())
				}
			}
		}}})
	}}
}

// writing starts each side on empty servers, and adds what it leaves to its result.
func writing(s *Site, sides []Side) []Side {
	for i, side := range sides {
		sides[i].Reset = s.Flush
		sides[i].Result = func() any {
			if side.Result == nil {
				return s.Digest()
			}
			return []any{s.Digest(), side.Result()}
		}
	}
	return sides
}
