package main

import (
	"math"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"
	zerobloom "github.com/zeromicro/go-zero/core/bloom"

	zeroredis "github.com/zeromicro/go-zero/core/stores/redis"

	"github.com/rediskit/rediskit/bloom"
)

// filter is a Bloom filter of any library. Each call takes one page of items.
type filter struct {
	name     string
	create   func()
	add, has func(items []string) []bool
}

func kitFilter(s *Site, cfg bloom.Config) filter {
	f := bloom.New[string](s.Kit, "kit", cfg)
	return filter{
		"rediskit",
		func() { must(f.Delete(ctx)); must(f.Create(ctx)) },
		func(items []string) []bool {
			if len(items) == 1 {
				return []bool{must(f.Add(ctx, items[0]))}
			}
			return must(f.AddMany(ctx, items))
		},
		func(items []string) []bool {
			if len(items) == 1 {
				return []bool{must(f.Contains(ctx, items[0]))}
			}
			return must(f.ContainsMany(ctx, items))
		},
	}
}

// classic is the shape of a classic Bloom filter.
type classic struct{ bits, probes uint64 }

func classicFor(capacity int64, rate float64) classic {
	bits := math.Ceil(-float64(capacity) * math.Log(rate) / (math.Ln2 * math.Ln2))
	return classic{uint64(bits), uint64(math.Round(bits / float64(capacity) * math.Ln2))}
}

// args returns first, second, and the offsets of the items' bits.
func (c classic) args(first, second any, items ...string) []any {
	args := append(make([]any, 0, 2+len(items)*int(c.probes)), first, second)
	for _, item := range items {
		h := xxh3.HashString128(item)
		for i := range c.probes {
			args = append(args, (h.Hi+i*h.Lo)%c.bits)
		}
	}
	return args
}

// perBit is the method of Redisson, rueidisprob and go-zero: a classic filter, with
// one Lua call for each bit.
var perBit = redis.NewScript(`
local probes, add, results = ARGV[1] + 0, ARGV[2] == '1', {}
for first = 3, #ARGV, probes do
  local set = 0
  for i = first, first + probes - 1 do
    set = set + (add and redis.call('SETBIT', KEYS[1], ARGV[i], '1') or redis.call('GETBIT', KEYS[1], ARGV[i]))
  end
  results[#results + 1] = (set == probes) ~= add and 1 or 0
end
return results`)

func perBitFilter(s *Site, cfg bloom.Config) filter {
	c := classicFor(cfg.Capacity, cfg.ErrorRate)
	run := func(add bool) func([]string) []bool {
		return func(items []string) (flags []bool) {
			for chunk := range slices.Chunk(items, 1000) {
				args := c.args(c.probes, add, chunk...)
				flags = append(flags, must(perBit.Run(ctx, s.Redis, []string{"perbit"}, args...).BoolSlice())...)
			}
			return flags
		}
	}
	return filter{"one Lua call per bit", allocate(s, "perbit", c.bits), run(true), run(false)}
}

func allocate(s *Site, key string, bits uint64) func() {
	return func() {
		check(s.Redis.Del(ctx, key).Err())
		check(s.Redis.SetBit(ctx, key, int64(bits), 0).Err())
	}
}

// goZeroFilter takes one item a call, and does not say whether it was new.
func goZeroFilter(s *Site, cfg bloom.Config) filter {
	bits := max(classicFor(cfg.Capacity, cfg.ErrorRate).bits, 20*uint64(cfg.Capacity)) // it always makes 14 probes, for which it advises 20 bits
	f := zerobloom.New(zeroredis.MustNewRedis(zeroredis.RedisConf{Host: s.RueidisOption().InitAddress[0], Type: zeroredis.NodeType}), "zero", uint(bits))
	each := func(do func([]byte) bool) func([]string) []bool {
		return func(items []string) (flags []bool) {
			for _, item := range items {
				flags = append(flags, do([]byte(item)))
			}
			return flags
		}
	}
	return filter{"go-zero", allocate(s, "zero", bits),
		each(func(item []byte) bool { check(f.Add(item)); return true }),
		each(func(item []byte) bool { return must(f.Exists(item)) })}
}

// moduleFilter calls RedisBloom by hand, in a pipeline of 1000 items a command.
func moduleFilter(s *Site, cfg bloom.Config) filter {
	run := func(one, many string) func([]string) []bool {
		return func(items []string) (flags []bool) {
			if len(items) == 1 {
				cmd := redis.NewBoolCmd(ctx, one, "module", items[0])
				check(s.Redis.Process(ctx, cmd))
				return []bool{cmd.Val()}
			}
			var cmds []redis.Cmder
			for chunk := range slices.Chunk(items, 1000) {
				cmds = append(cmds, redis.NewBoolSliceCmd(ctx, variadic(chunk, many, "module")...))
			}
			send(s, cmds)
			for _, cmd := range cmds {
				flags = append(flags, cmd.(*redis.BoolSliceCmd).Val()...)
			}
			return flags
		}
	}
	return filter{"BF.* by hand", func() {
		check(s.Redis.Del(ctx, "module").Err())
		check(s.Redis.BFReserve(ctx, "module", cfg.ErrorRate, cfg.Capacity).Err())
	}, run("bf.add", "bf.madd"), run("bf.exists", "bf.mexists")}
}

func variadic(items []string, head ...any) []any {
	args := append(make([]any, 0, len(head)+len(items)), head...)
	for _, item := range items {
		args = append(args, item)
	}
	return args
}

// send sends one command directly, and more in pipelines that stay within the timeout.
func send(s *Site, cmds []redis.Cmder) {
	if len(cmds) == 1 {
		check(s.Redis.Process(ctx, cmds[0]))
		return
	}
	for chunk := range slices.Chunk(cmds, 10_000) {
		pipe := s.Redis.Pipeline()
		check(pipe.BatchProcess(ctx, chunk...))
		must(pipe.Exec(ctx))
	}
}
