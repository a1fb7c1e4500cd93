package main

import (
	"slices"
	"strings"
	"testing"
)

// timed returns a side with the given time in each round, and so many commands an item.
func timed(name string, sent float64, times ...float64) samples {
	return samples{name, each(times, func(ns float64) Metrics { return Metrics{timeNs: ns, commands: sent} })}
}

func TestATargetIsJudgedAgainstTheBestOfItsPeers(t *testing.T) {
	sides := []samples{
		timed("rediskit", 1, 10, 20, 10, 20, 10),
		timed("slow, default", 1, 90, 90, 90, 90, 90),
		timed("fast, default", 1, 10, 40, 30, 80, 50),
		timed("tuned", 1, 5, 10, 5, 10, 5),
	}
	for _, test := range []struct {
		target Target
		peer   string
		ratio  spread
		met    bool
	}{
		{Target{Peers: "default", Ratio: 3}, "fast, default", spread{2, 3, 4}, true},
		{Target{Peers: "default", Ratio: 3.1}, "fast, default", spread{2, 3, 4}, false},
		{Target{Ratio: 1}, "tuned", spread{0.5, 0.5, 0.5}, false},
		{Target{Limit: 10}, "tuned", spread{0.5, 0.5, 0.5}, true},
		{Target{Extra: 4}, "tuned", spread{0.5, 0.5, 0.5}, false},
	} {
		v := judge(Case{Targets: []Target{test.target}}, sides)[0]
		if v.Peer != test.peer || v.Ratio != test.ratio || v.met() != test.met {
			t.Errorf("%+v gave %v", test.target, v)
		}
	}
}

func TestBatchesAreJudgedByTheMedianAndTheWorstOfWhatDidNotMerge(t *testing.T) {
	targets := way{name: "batch"}.targets(Place{})
	var verdicts []Verdict
	for _, ours := range []samples{timed("even", 1, 100), timed("close", 1, 105), timed("slow", 1, 250), timed("merges", 0.01, 20)} {
		verdicts = append(verdicts, judge(Case{Name: ours.name, Targets: targets}, []samples{ours, timed("go-redis", 1, 100)})...)
	}

	rows := strings.Split(strings.TrimSpace(string(markdown(poolGroups(verdicts)))), "\n")[2:]
	want := []string{
		"| ops/batch/single/unmerged/median (3 cases) | 105 ns | 100 ns, go-redis | 0.95 (0.68–0.98) | 0.9 |",
		"| ops/batch/single/unmerged/worst (slow) | 250 ns | 100 ns, go-redis | 0.40 (0.40–0.40) | 0.5 **missed** |",
		"| ops/batch/single/merged/median (1 cases) | 20 ns | 100 ns, go-redis | 5.00 (5.00–5.00) | 0.9 |",
	}
	if !slices.Equal(rows, want) {
		t.Errorf("the rows are\n%s", strings.Join(rows, "\n"))
	}
}

func TestTheChartHasOneRowForAJob(t *testing.T) {
	for name, want := range map[string]string{
		"auto/get/single/256/8B":                    "auto/get",
		"auto/get/cluster+1ms/64/1024B":             "auto/get",
		"bloom/bitmap/add/single/100-of-1M/0.01/8B": "bloom/bitmap/add/100-of-1M/0.01",
		"ops/batch/cluster/unmerged/worst":          "ops/batch/unmerged/worst",
	} {
		got := Verdict{Name: name}.job()
		if got != want {
			t.Errorf("%s is in the row %s", name, got)
		}
	}
}

func TestEveryCaseHasANameOfItsOwnAndATarget(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range allCases() {
		if seen[c.Name] || len(c.Targets) == 0 {
			t.Errorf("%s is there twice, or has no target", c.Name)
		}
		seen[c.Name] = true
	}
}
