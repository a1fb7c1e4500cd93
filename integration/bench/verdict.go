package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Verdict is how one case, or one group of cases, fared against one target.
type Verdict struct {
	Name   string
	Note   string // for a group, which of its cases this speaks of
	Place  Place
	Target Target
	Peer   string  // the best one
	Ours   float64 // the median figure
	Theirs float64
	Ratio  spread
}

// spread is a median between its quartiles.
type spread struct{ low, median, high float64 }

func spreadOf(values []float64) spread {
	return spread{quantile(values, 0.25), median(values), quantile(values, 0.75)}
}

func median(values []float64) float64 { return quantile(values, 0.5) }

// quantile interpolates between the two nearest values.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	whole, part := math.Modf(q * float64(len(sorted)-1))
	below := sorted[int(whole)]
	if part == 0 {
		return below
	}
	return below + part*(sorted[int(whole)+1]-below)
}

// margin is by how much the target is met. It is negative for a miss.
func (v Verdict) margin() float64 {
	switch {
	case v.Target.Limit > 0:
		return v.Target.Limit - v.Ours
	case v.Target.Extra > 0:
		return v.Target.Extra - math.Round(v.Ours-v.Theirs)
	}
	return v.Ratio.median - v.Target.Ratio
}

func (v Verdict) met() bool { return v.margin() >= 0 }

func (s samples) of(metric string) []float64 {
	return each(s.rounds, func(m Metrics) float64 { return m[metric] })
}

func (s samples) medians() Metrics {
	medians := Metrics{}
	for metric := range s.rounds[0] {
		medians[metric] = median(s.of(metric))
	}
	return medians
}

// judge compares rediskit with the best peer, round by round, for each target that applies.
func judge(c Case, sides []samples) (verdicts []Verdict) {
	for _, t := range c.Targets {
		if t.If != nil && !t.If(sides[0].medians()) {
			continue
		}
		metric := cmp.Or(t.Metric, timeNs)
		peers := slices.DeleteFunc(slices.Clone(sides[1:]), func(s samples) bool { return !strings.Contains(s.name, t.Peers) })
		best := slices.MinFunc(peers, func(a, b samples) int { return cmp.Compare(median(a.of(metric)), median(b.of(metric))) })
		ours := sides[0].of(metric)
		theirs := best.of(metric)
		ratios := make([]float64, len(ours))
		for i := range ratios {
			ratios[i] = theirs[i] / ours[i]
		}
		verdicts = append(verdicts, Verdict{
			Name: c.Name, Place: c.Place, Target: t, Peer: best.name,
			Ours: median(ours), Theirs: median(theirs), Ratio: spreadOf(ratios),
		})
	}
	return verdicts
}

// gather returns the verdicts that share a key, in the order in which keys first appear.
func gather(verdicts []Verdict, key func(Verdict) string) (groups [][]Verdict) {
	positions := map[string]int{}
	for _, v := range verdicts {
		position, known := positions[key(v)]
		if !known {
			position = len(groups)
			positions[key(v)] = position
			groups = append(groups, nil)
		}
		groups[position] = append(groups[position], v)
	}
	return groups
}

// poolGroups replaces the verdicts of each group's cases with those of the group.
func poolGroups(verdicts []Verdict) (pooled []Verdict) {
	for _, group := range gather(verdicts, func(v Verdict) string { return cmp.Or(v.Target.Group, v.Name) }) {
		t := group[0].Target
		if t.Group == "" {
			pooled = append(pooled, group...)
			continue
		}
		if t.Ratio > 0 {
			pooled = append(pooled, medianOf(group))
		}
		if t.Ratio == 0 || t.Worst > 0 {
			pooled = append(pooled, worstOf(group))
		}
	}
	return pooled
}

// medianOf judges a group by its median case. Its spread is that of the cases.
func medianOf(group []Verdict) Verdict {
	v := group[0]
	v.Name = v.Target.Group + "/median"
	v.Note = fmt.Sprintf("%d cases", len(group))
	if slices.ContainsFunc(group, func(other Verdict) bool { return other.Peer != v.Peer }) {
		v.Peer = "the best for each"
	}
	v.Ours = median(each(group, func(v Verdict) float64 { return v.Ours }))
	v.Theirs = median(each(group, func(v Verdict) float64 { return v.Theirs }))
	v.Ratio = spreadOf(each(group, func(v Verdict) float64 { return v.Ratio.median }))
	return v
}

func worstOf(group []Verdict) Verdict {
	v := slices.MinFunc(group, func(a, b Verdict) int { return cmp.Compare(a.margin(), b.margin()) })
	v.Note = v.Name
	v.Name = v.Target.Group + "/worst"
	v.Target.Ratio = v.Target.Worst
	return v
}
