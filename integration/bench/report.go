package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Verdict is how one case fared against one target.
type Verdict struct {
	Case   Case
	Target Target
	Ratio  float64
	Met    bool
}

func (v Verdict) label() string {
	return strings.TrimSpace(cmp.Or(v.Case.Group, v.Case.Name) + " " + v.Target.Metric + " " + v.Target.Peers)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (s samples) of(metric string) (values []float64) {
	for _, m := range s.rounds {
		values = append(values, m[metric])
	}
	return values
}

func short(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// report prints the medians of all sides, and a line for each target.
func report(c Case, sides []samples) (verdicts []Verdict) {
	fmt.Println(c.Name)
	for _, s := range sides {
		fmt.Printf("    %-32s", s.name)
		for _, metric := range []string{timeNs, serverNs, allocations, roundTrips} {
			fmt.Printf(" %9s %s", short(median(s.of(metric))), metric)
		}
		fmt.Println()
	}
	for _, t := range c.Targets {
		metric := cmp.Or(t.Metric, timeNs)
		peers := slices.DeleteFunc(slices.Clone(sides[1:]), func(s samples) bool { return !strings.Contains(s.name, t.Peers) })
		best := slices.MinFunc(peers, func(a, b samples) int { return cmp.Compare(median(a.of(metric)), median(b.of(metric))) })
		ours, theirs := sides[0].of(metric), best.of(metric)
		ratios := make([]float64, len(ours))
		for i := range ratios {
			ratios[i] = theirs[i] / ours[i]
		}

		v := Verdict{Case: c, Target: t, Ratio: median(ratios)}
		var detail string
		switch {
		case t.Limit > 0:
			v.Met, detail = median(ours) <= t.Limit, "limit "+short(t.Limit)
		case t.Extra > 0:
			v.Met, detail = math.Round(median(ours)-median(theirs)) <= t.Extra, "at most "+short(t.Extra)+" more"
		default:
			v.Met = v.Ratio >= t.Ratio
			detail = fmt.Sprintf("ratio %.2f (%.2f to %.2f), target %.2f", v.Ratio, slices.Min(ratios), slices.Max(ratios), t.Ratio)
		}
		fmt.Printf("  %s %s: %s %s against %s of %s; %s\n", map[bool]string{true: "met   ", false: "MISSED"}[v.Met],
			c.Name, short(median(ours)), metric, short(median(theirs)), best.name, detail)
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// byLabel gathers the verdicts of each group, in the order of the run.
func byLabel(verdicts []Verdict) (groups [][]Verdict) {
	for _, v := range verdicts {
		i := slices.IndexFunc(groups, func(g []Verdict) bool { return g[0].label() == v.label() })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], v)
	}
	return groups
}

func tally(verdicts []Verdict) (ratios []float64, met int) {
	for _, v := range verdicts {
		if ratios = append(ratios, v.Ratio); v.Met {
			met++
		}
	}
	return ratios, met
}

func summarize(verdicts []Verdict) {
	fmt.Println()
	for _, group := range byLabel(verdicts) {
		if ratios, met := tally(group); len(group) > 1 {
			fmt.Printf("%s: %d of %d met; median ratio %.2f (%.2f to %.2f)\n", group[0].label(), met, len(group), median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
	}
	_, met := tally(verdicts)
	fmt.Printf("%d of %d targets met\n", met, len(verdicts))
}
