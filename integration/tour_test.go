package integration

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/integration/harness"
	"github.com/rediskit/rediskit/scan"
)

const (
	releasedGuard = "Cache guard:     apple, banana, orange: [true true false]\n"
	tourGuard     = "Cache guard:     200 requests, 1 query; orange found: false; after a change, map[apple:4 banana:2]\n"

	tourFilters = `Repeat votes:    2 of 4 accounts have voted already
Seen this week:  seen for 7 days, forgotten on 2021-01-05
`
	tourBefore = `Unique visitors: about 9923
Online flags:    [true false true false true], count 3, stored as 0xa8
Article likes:   166666
Daily sign-in:   122 in 2020, 11 in January, on 2021-01-27: false
City distance:   1067.7699 km; within 500 km of beijing: [beijing]
Nearby cities:   chengdu 0.0002, leshan 114.0718, mianyang 118.1798, yaan 121.2653, chongqing 264.1675 km; [1 4 5] within 50, 200 and 2000 km
Bulk write:      10000 keys stored
Exclusive job:   0 overlaps; stale unlock refused: true, successor still holds: true
Nightly job:     fired 3 times, ran 1
`
)

func TestTour(t *testing.T) {
	program := filepath.Join(t.TempDir(), "tour")
	build := exec.Command("go", "build", "-o", program, "./examples/tour")
	build.Dir = harness.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	checkTourWith(t, program, tourGuard, []string{"redis", "redisbloom", "container", "kvrocks"})
}

// checkTour is checkTourWith for the released tour, whose cache guard is a filter alone.
func checkTour(t *testing.T, program string, targets []string) {
	checkTourWith(t, program, releasedGuard, targets)
}

// checkTourWith runs a tour on its embedded server and on the named targets.
func checkTourWith(t *testing.T, program, guard string, targets []string) {
	tourBloom := guard + tourFilters
	run := func(t *testing.T, args ...string) (head, results string) {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{} // not the developer's REDIS_URL
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		head, results, _ = strings.Cut(string(output), "\n\n")
		return head, results
	}

	t.Run("embedded", func(t *testing.T) {
		head, results := run(t)
		assert.Equal(t, "Server: embedded miniredis\nBloom back end: bitmap", head)
		// miniredis has its own HyperLogLog and geo arithmetic.
		estimate := regexp.MustCompile(`about \d+|\d+\.\d{4}`)
		want := tourBefore + tourBloom + "Traffic ranking: user 198 495.25, user 197 492.75, user 196 490.25; 200 users in 20000 fields\n"
		require.Equal(t, estimate.ReplaceAllString(want, "~"), estimate.ReplaceAllString(results, "~"))
		number := func(text string, i int) float64 {
			return must(strconv.ParseFloat(strings.TrimPrefix(estimate.FindAllString(text, -1)[i], "about "), 64))
		}
		assert.InDelta(t, number(want, 0), number(results, 0), 200)
		for i := 1; i <= 6; i++ {
			assert.InDelta(t, number(want, i), number(results, i), 0.001)
		}
	})
	t.Run("servers", func(t *testing.T) {
		on(t, targets, func(e *env) {
			// Each user has 25 fields of the type, and those with id%199 == 198 tie at 25 × 19.81.
			want, only := tourBefore+tourBloom+"Traffic ranking: user 1193 495.25, user 1392 495.25, user 1591 495.25; 10000 users in 1000000 fields\n", ""
			if e.Target.Name == "kvrocks" {
				want, only = tourBloom, "guard|votes|week"
			}
			e.ok(e.rdb.Set(ctx, e.c.Key("bystander"), 1, 0).Err())
			head, results := run(e.T, "-redis", e.URL, "-only", only)
			assert.Equal(e, want, results)
			assert.Equal(e, e.Has(harness.NativeBloom), strings.HasSuffix(head, "native"))
			e.has()(scan.Collect(scan.Keys(ctx, client.New(e.rdb), scan.Options{Match: "rediskit-tour:*"})))
			assert.Len(e, e.keys(), 1)
		})
	})
}
