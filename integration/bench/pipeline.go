package main

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/rediskit/rediskit/bloom"
	"github.com/rediskit/rediskit/bound"
	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// concurrently has so many goroutines make n calls between them, and notes the 99th
// percentile of their latency.
func concurrently(goroutines, n int, m Metrics, call func(i int)) {
	const stride = 17 // timing every call would add to the time of all sides
	latencies := make([]time.Duration, 1+(n-1)/stride)
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			for i := g; i < n; i += goroutines {
				if i%stride != 0 {
					call(i)
					continue
				}
				began := time.Now()
				call(i)
				latencies[i/stride] = time.Since(began)
			}
		})
	}
	wg.Wait()
	slices.Sort(latencies)
	m["p99 µs"] = float64(latencies[len(latencies)*99/100].Microseconds())
}

// call is one single call, on a key and an item. Each form gives a yes or no.
type call struct {
	name    string
	module  bool
	prepare func(s *Site, keys, items []string)
	kit     func(c *client.Client, key string) func(item string) bool
	command string
	blind   bool // its yes or no depends on the order of the callers
}

var callFilter = bloom.Config{Capacity: 1_000_000, ErrorRate: 0.001}

func reserve(s *Site, keys, items []string) {
	f := bloom.New[string](s.Kit, keys[0], callFilter)
	must(f.Create(ctx))
	must(f.AddMany(ctx, items[:len(items)/2]))
}

var calls = []call{
	{"bloom-lookup", true, reserve, func(c *client.Client, key string) func(string) bool {
		f := bloom.New[string](c, key, callFilter)
		return func(item string) bool { return must(f.Contains(ctx, item)) }
	}, "BF.EXISTS", false},
	{"bloom-add", true, reserve, func(c *client.Client, key string) func(string) bool {
		f := bloom.New[string](c, key, callFilter)
		return func(item string) bool { return must(f.Add(ctx, item)) }
	}, "BF.ADD", false},
	{"hll-add", false, func(*Site, []string, []string) {}, func(c *client.Client, key string) func(string) bool {
		h := bound.NewHLL[string](c, key)
		return func(item string) bool { check(h.Add(ctx, item)); return false }
	}, "PFADD", true},
	{"hash-get", false, func(s *Site, keys, items []string) {
		var cmds []redis.Cmder
		for i, item := range items {
			cmds = append(cmds, redis.NewCmd(ctx, "hset", keys[i%len(keys)], item, i%2))
		}
		send(s, cmds)
	}, func(c *client.Client, key string) func(string) bool {
		h := bound.NewHash[string](c, key)
		return func(item string) bool { return must(h.Get(ctx, item)) == "1" }
	}, "HGET", false},
}

func callCase(name string, place Place, c call, goroutines, n, keyCount int, targets ...Target) Case {
	place.Module = c.module
	return Case{Name: fmt.Sprintf("auto/%s/%s", name, c.name), Place: place, NeedsModule: c.module, Items: n, Targets: targets, Sides: func(s *Site) (sides []Side) {
		keys, items := numbered("key:", keyCount), numbered("item:", n)
		add := func(name string, do func(key, item string) bool) {
			var yes atomic.Int64
			sides = append(sides, Side{
				Name:   name,
				Reset:  func() { yes.Store(0); s.Flush(); c.prepare(s, keys, items) },
				Result: func() any { return []any{yes.Load(), s.Redis.PFCount(ctx, keys[0]).Val()} },
				Run: func(m Metrics) {
					concurrently(goroutines, n, m, func(i int) {
						if do(keys[i%len(keys)], items[i]) && !c.blind {
							yes.Add(1)
						}
					})
				},
			})
		}
		viaGoRedis := func(name string, rdb redis.UniversalClient) {
			command := any(strings.ToLower(c.command))
			add(name, func(key, item string) bool {
				cmd := redis.NewBoolCmd(ctx, command, key, item)
				_ = rdb.Process(ctx, cmd)
				return must(cmd.Result())
			})
		}

		auto := pipeline.Auto(s.Kit)
		if one := c.kit(auto, keys[0]); keyCount == 1 {
			add("rediskit", func(_, item string) bool { return one(item) })
		} else {
			add("rediskit", func(key, item string) bool { return c.kit(auto, key)(item) })
		}
		viaGoRedis("go-redis", s.Redis)
		if goroutines == 1 {
			return sides
		}
		viaGoRedis("AutoPipeline, default", must(s.NewRedis().AutoPipeline()))
		viaGoRedis("AsyncAutoPipeline, default", must(s.NewRedis().AsyncAutoPipeline()))
		viaGoRedis("AutoPipeline, full duplex", must(s.NewRedis().AutoPipelineWithOptions(&redis.AutoPipelineOptions{FullDuplex: true})))
		for i, name := range []string{"rueidis, default", "rueidis, 20 µs flush delay"} {
			r := s.Rueidis(time.Duration(i) * 20 * time.Microsecond)
			add(name, func(key, item string) bool {
				reply := must(r.Do(ctx, r.B().Arbitrary(c.command).Keys(key).Args(item).Build()).ToAny())
				return reply == true || reply == "1"
			})
		}
		return sides
	}}
}

// batchCase sends 10,000 commands of three words.
func batchCase(name, command string, key func(i int) string, queuer func(*client.Client) func(b *pipeline.Batch, key, item string)) Case {
	const n = 10_000
	return Case{Name: "batch/" + name, Items: n, Rounds: 21, Targets: []Target{{Ratio: 1.5}}, Sides: func(s *Site) []Side {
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

// streamCase sends a long run of increments, which cannot merge, as fast as they come.
func streamCase() Case {
	const n, size = 200_000, 4096
	return Case{Name: "batcher/stream", Items: n, Targets: []Target{{Ratio: 1 / 1.1}}, Sides: func(s *Site) []Side {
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

// writing starts each side on empty servers, and compares what they leave.
func writing(s *Site, sides []Side) []Side {
	for i := range sides {
		sides[i].Reset, sides[i].Result = s.Flush, func() any { return s.Digest() }
	}
	return sides
}

func pipelineCases() (cases []Case) {
	for _, c := range calls {
		lone := callCase("lone", Place{}, c, 1, 300, 1, Target{Ratio: 1 / 1.1})
		lone.Rounds = 41
		cases = append(cases,
			callCase("256", Place{}, c, 256, 51_200, 1, Target{Ratio: 2}, Target{Peers: "default", Ratio: 2}, Target{Metric: "p99 µs", Ratio: 1}),
			lone)
		if !c.module {
			cases = append(cases,
				callCase("scattered", Place{}, c, 256, 51_200, 51_200, Target{Ratio: 1}),
				callCase("256+1ms", Place{Remote: true}, c, 256, 10_240, 1, Target{Ratio: 1 / 1.1}))
		}
	}
	return append(cases, streamCase(),
		batchCase("set", "SET", func(i int) string { return fmt.Sprint("abc", i) }, func(c *client.Client) func(*pipeline.Batch, string, string) {
			return func(b *pipeline.Batch, key, item string) {
				pipeline.Queue(b, bound.NewValue[string](c, key).SetOp(item))
			}
		}),
		batchCase("pfadd", "PFADD", func(int) string { return "uv" }, func(c *client.Client) func(*pipeline.Batch, string, string) {
			uv := bound.NewHLL[string](c, "uv")
			return func(b *pipeline.Batch, _, item string) { pipeline.Queue(b, uv.AddOp(item)) }
		}))
}
