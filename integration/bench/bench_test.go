package main

import (
	"cmp"
	"os"
	"testing"

	"github.com/redis/go-redis/v9/logging"
	"github.com/zeromicro/go-zero/core/logx"
)

// BenchmarkCases has every side of every case, for benchstat and pprof.
func BenchmarkCases(b *testing.B) {
	logging.Disable()
	logx.Disable()
	w := new(World)
	defer w.Close()
	for _, c := range allCases() {
		if c.Module && os.Getenv("REDISBLOOM_MODULE") == "" {
			continue
		}
		b.Run(c.Name, func(b *testing.B) {
			site := w.siteFor(c)
			for _, side := range c.Sides(site) {
				b.Run("side="+side.Name, func(b *testing.B) {
					b.ReportAllocs()
					items := 0.0
					for b.Loop() {
						if side.Reset != nil {
							b.StopTimer()
							side.Reset()
							b.StartTimer()
						}
						m := Metrics{}
						side.Run(m)
						items += cmp.Or(m["items"], float64(side.Items), float64(c.Items))
					}
					b.ReportMetric(float64(b.Elapsed())/items, "ns/item")
				})
			}
		})
	}
}
