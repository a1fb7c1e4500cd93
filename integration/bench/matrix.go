package main

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// operation is one Op and its hand-written form, with their types hidden. Call number
// i of a run gets i.
type operation struct {
	name   string
	run    func(k *kit, i int) any
	queue  func(k *kit, b *pipeline.Batch, i int) func() any
	submit func(k *kit, b *pipeline.Batcher, i int)
	byHand func(k *kit, r redis.Cmdable, i int) redis.Cmder
}

func op[T any](name string, ours func(k *kit, i int) client.Op[T], byHand func(k *kit, r redis.Cmdable, i int) redis.Cmder) operation {
	return operation{
		name: name, byHand: byHand,
		run: func(k *kit, i int) any {
			if v := must(ours(k, i).Run(ctx)); i == 0 {
				return v
			}
			return nil
		},
		queue: func(k *kit, b *pipeline.Batch, i int) func() any {
			if f := pipeline.Queue(b, ours(k, i)); i == 0 {
				return func() any { return must(f.Result()) }
			}
			return nil
		},
		submit: func(k *kit, b *pipeline.Batcher, i int) { must(pipeline.Submit(ctx, b, ours(k, i))) },
	}
}

// gist reduces a result to what both forms have in common: a number, a text, or a length.
func gist(result any) any {
	v := reflect.ValueOf(result)
	if cmd, ok := result.(redis.Cmder); ok {
		if v = reflect.ValueOf(cmd).MethodByName("Val").Call(nil)[0]; v.Kind() == reflect.Interface {
			v = v.Elem()
		}
	}
	switch v.Kind() {
	case reflect.Bool:
		return map[bool]int{true: 1}[v.Bool()]
	case reflect.Slice, reflect.Map:
		return v.Len()
	case reflect.Float64:
		return v.Float()
	default:
		return v.Interface()
	}
}

// ways pairs each way of calling with its hand-written counterpart. Each runs n calls
// and returns the result of the first, if that is well defined.
var ways = []struct {
	name        string
	calls       int
	ours, peers func(s *Site, k *kit, o operation, n int) any
}{
	{"direct", 40, func(_ *Site, k *kit, o operation, n int) any {
		first := o.run(k, 0)
		for i := 1; i < n; i++ {
			o.run(k, i)
		}
		return first
	}, func(s *Site, k *kit, o operation, n int) any {
		first := o.byHand(k, s.Redis, 0)
		for i := 1; i < n; i++ {
			check(o.byHand(k, s.Redis, i).Err())
		}
		return first
	}},
	{"batch", rows, func(s *Site, k *kit, o operation, n int) any {
		b := pipeline.NewBatch(s.Kit)
		first := o.queue(k, b, 0)
		for i := 1; i < n; i++ {
			o.queue(k, b, i)
		}
		check(b.Exec(ctx))
		return first()
	}, pipelined},
	{"batcher", rows, func(s *Site, k *kit, o operation, n int) any {
		b := pipeline.NewBatcher(s.Kit, pipeline.BatcherOptions{})
		for i := range n {
			o.submit(k, b, i)
		}
		check(b.Close(ctx))
		return nil
	}, pipelined},
	{"auto", rows, func(_ *Site, k *kit, o operation, n int) any {
		concurrently(50, n, Metrics{}, func(i int) { o.run(k, i) })
		return nil
	}, func(s *Site, k *kit, o operation, n int) any {
		shared := must(s.Redis.AutoPipeline())
		concurrently(50, n, Metrics{}, func(i int) { check(o.byHand(k, shared, i).Err()) })
		return nil
	}},
}

func pipelined(s *Site, k *kit, o operation, n int) any {
	pipe := s.Redis.Pipeline()
	for i := range n {
		o.byHand(k, pipe, i)
	}
	return must(pipe.Exec(ctx))[0]
}

// operationCases is every operation, in every way, size and place.
func operationCases() (cases []Case) {
	for _, place := range []Place{{}, {Remote: true}, {Cluster: true}, {Cluster: true, Remote: true}} {
		for _, way := range ways {
			for _, size := range []int{8, 1024} {
				for _, o := range operations {
					c := Case{Place: place, Items: way.calls, Rounds: 3, Targets: []Target{{Ratio: 1 / 1.1}}, Shared: true}
					c.Group = fmt.Sprintf("ops/%s/%v", way.name, place)
					c.Name = fmt.Sprintf("%s/%dB/%s", c.Group, size, o.name)
					if way.name == "direct" {
						c.Targets = []Target{{Ratio: 1 / 1.05}, {Metric: allocations, Extra: 3}}
						if place.Remote {
							c.Items = 3
						} else if !place.Cluster {
							c.Rounds = 15
						}
					}
					c.Sides = func(s *Site) []Side {
						k := newKit(s, way.name == "auto", size)
						var first any
						side := func(name string, run func(*Site, *kit, operation, int) any) Side {
							return Side{Name: name, Reset: func() { k.reset(o.name) }, Run: func(Metrics) { first = run(s, k, o, c.Items) }, Result: func() any {
								switch {
								case way.name == "auto" && o.name == "Handle.Rename*":
									return k.owner.Admin.DBSize(ctx).Val()
								case way.name == "auto" && strings.HasPrefix(o.name, "List."), o.name == "Set.Pop", strings.HasPrefix(o.name, "HLL"):
									return k.size(o.name) // what is left depends on order or chance
								case way.name == "auto" || way.name == "batcher" || strings.HasSuffix(o.name, "*"):
									return s.Digest()
								}
								return []any{gist(first), s.Digest()}
							}}
						}
						return []Side{side("rediskit", way.ours), side("go-redis", way.peers)}
					}
					c.Name = strings.TrimSuffix(c.Name, "*")
					cases = append(cases, c)
				}
			}
		}
	}
	return cases
}
