package main

import (
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"

	"github.com/rediskit/rediskit/lock"
	"github.com/rediskit/rediskit/pipeline"
)

func limiterCases() []Case {
	return []Case{limiterCase("one-name", 1), limiterCase("many-names", 1024)}
}

// limiterCase has 256 goroutines ask for so many names. The rate allows three quarters of a
// slice's requests, and nothing comes back within a slice.
func limiterCase(variant string, nameCount int) Case {
	const goroutines, requests = 256, 4096
	const plain, pipelined = "redis_rate, plain", "redis_rate on AutoPipeline"
	names := numbered("login:", nameCount)
	burst := requests / nameCount * 3 / 4
	return Case{
		Name: "limiter/" + variant, Items: requests, RoundTime: 200 * time.Millisecond,
		Targets: []Target{{Peers: plain, Ratio: 2}, {Peers: pipelined, Ratio: 1}},
		Sides: func(s *Site) []Side {
			crowd := s.Crowd(goroutines)
			side := func(name string, allow func(name string) bool) Side {
				var allowed atomic.Int64
				side := crowd.Side(name, requests, func(i int) {
					if allow(names[i%nameCount]) {
						allowed.Add(1)
					}
				})
				side.Reset = func() {
					s.Flush()
					allowed.Store(0)
				}
				side.Result = func() any { return allowed.Load() }
				return side
			}
			peer := func(limiter *redis_rate.Limiter) func(string) bool {
				limit := redis_rate.Limit{Rate: 1, Period: time.Minute, Burst: burst}
				return func(name string) bool { return must(limiter.Allow(ctx, name, limit)).Allowed == 1 }
			}
			ours := lock.NewLimiter(pipeline.Auto(s.Kit), lock.Rate{Count: 1, Per: time.Minute, Burst: burst})
			return []Side{
				side("rediskit", func(name string) bool { return must(ours.Allow(ctx, name)).Allowed }),
				side(plain, peer(redis_rate.NewLimiter(s.NewRedis()))),
				side(pipelined, peer(redis_rate.NewLimiter(must(s.BareRedis().AutoPipeline())))),
			}
		},
	}
}
