package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/bloom"
)

// addTogether has writers add a share of items each. They mix single adds, pages, and
// bulk calls of different sizes.
func addTogether(f *bloom.Filter[string], items []string, writers int) {
	var wg sync.WaitGroup
	for w := range writers {
		share := items[w*len(items)/writers : (w+1)*len(items)/writers]
		wg.Go(func() {
			for chunk := range slices.Chunk(share, max(len(share)>>(w/3), 1)) {
				page := min(100, 1+len(chunk)/2)
				must(f.Add(ctx, chunk[0]))
				must(f.AddMany(ctx, chunk[1:page]))
				must(f.AddMany(ctx, chunk[page:]))
			}
		})
	}
	wg.Wait()
}

func TestBloomKeepsItsErrorRate(t *testing.T) {
	capacities, rates := []int64{10, 1000}, []float64{0.1, 0.01}
	if everything {
		capacities, rates = []int64{10, 100, 1000, 100_000, 1_000_000}, []float64{0.1, 0.01, 0.0001}
	}
	on(t, []string{"redis", "redisbloom"}, func(e *env) {
		items := numbered("item:", int(10*slices.Max(capacities)))
		strangers := numbered("stranger:", int(200/slices.Min(rates)))
		for _, rate := range rates {
			for _, capacity := range capacities {
				for _, writers := range []int{1, 8} {
					f := bloom.New[string](e.c, "f", bloom.Config{Capacity: capacity, ErrorRate: rate})
					must(f.Create(ctx))
					added := int64(0)
					for _, load := range []int64{capacity, 10 * capacity} {
						addTogether(f, items[added:load], writers)
						added = load
						name := fmt.Sprintf("rate %v, capacity %d, %d items, %d writers", rate, capacity, load, writers)
						require.EqualValues(e, load, trues(must(f.ContainsMany(ctx, items[:load]))), name)
						probes := strangers[:min(len(strangers), int(2000/rate))]
						measured := float64(trues(must(f.ContainsMany(ctx, probes)))) / float64(len(probes))
						e.Logf("%s: %.2f of the rate", name, measured/rate)
						assert.LessOrEqual(e, measured, rate, name)
					}
					must(f.Delete(ctx))
				}
			}
		}
	})
}

func TestSmallBloomFiltersKeepTightRates(t *testing.T) {
	slow(t)
	on(t, []string{"redis", "redisbloom"}, func(e *env) {
		strangers := numbered("stranger:", 4_000_000)
		for _, cfg := range []bloom.Config{
			{Capacity: 3, ErrorRate: 1e-3, Fixed: true}, {Capacity: 10, ErrorRate: 1e-3, Fixed: true}, {Capacity: 100, ErrorRate: 1e-4, Fixed: true},
			{Capacity: 256, ErrorRate: 1e-5}, {Capacity: 1000, ErrorRate: 1e-6}, {Capacity: 5000, ErrorRate: 1e-5},
		} {
			f, load := bloom.New[string](e.c, "f", cfg), cfg.Capacity
			if !cfg.Fixed {
				load *= 10
			}
			e.ok(f.Build(ctx, rows(numbered("item:", int(load))...)))
			allowed := cfg.ErrorRate * float64(len(strangers))
			assert.LessOrEqual(e, float64(trues(must(f.ContainsMany(ctx, strangers)))), allowed, "%+v", cfg)
		}
	})
}
