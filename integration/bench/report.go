package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// short writes a number with about three digits.
func short(v float64) string {
	if v >= 100 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// amount writes a figure with its unit.
func amount(v float64, metric string) string {
	if metric != "" && metric != outsideNs && metric != p99 {
		return short(v) + " " + metric
	}
	switch {
	case v >= 1e6:
		return short(v/1e6) + " ms"
	case v >= 1e3:
		return short(v/1e3) + " µs"
	}
	return short(v) + " ns"
}

func (s spread) String() string { return fmt.Sprintf("%.2f (%.2f–%.2f)", s.median, s.low, s.high) }

// title names the case, and the metric unless that is the time.
func (v Verdict) title() string {
	title := v.Name
	if v.Target.Metric != "" {
		title += ", " + v.Target.Metric
	}
	if v.Note != "" {
		title += " (" + v.Note + ")"
	}
	return title
}

// columns returns our figure, the peer's, the ratio and the target.
func (v Verdict) columns() (ours, peer, ratio, target string) {
	ours = amount(v.Ours, v.Target.Metric)
	peer = amount(v.Theirs, v.Target.Metric) + ", " + v.Peer
	switch {
	case v.Target.Limit > 0:
		return ours, peer, "", "at most " + short(v.Target.Limit)
	case v.Target.Extra > 0:
		return ours, peer, "", "at most " + short(v.Target.Extra) + " more"
	}
	return ours, peer, v.Ratio.String(), short(v.Target.Ratio)
}

func (v Verdict) String() string {
	outcome := "MISSED"
	if v.met() {
		outcome = "met"
	}
	ours, peer, ratio, target := v.columns()
	return fmt.Sprintf("%-6s %s: %s against %s; ratio %s, target %s", outcome, v.title(), ours, peer, cmp.Or(ratio, "not judged"), target)
}

// printCase prints the medians of all sides, and a line for each target.
func printCase(c Case, took time.Duration, sides []samples, verdicts []Verdict) {
	fmt.Printf("%s (%.2f s)\n", c.Name, took.Seconds())
	for _, s := range sides {
		fmt.Printf("    %-32s", s.name)
		for _, metric := range []string{timeNs, serverNs, allocations, roundTrips, commands} {
			fmt.Printf(" %8s %s", short(median(s.of(metric))), metric)
		}
		fmt.Println()
	}
	for _, v := range verdicts {
		switch {
		case v.Target.Group == "":
			fmt.Println(" ", v)
		case v.Target.Ratio > 0:
			fmt.Printf("  ratio  %s: %v, counted in %s\n", c.Name, v.Ratio, v.Target.Group)
		}
	}
}

// printSummary prints the verdicts of the groups, and repeats the misses.
func printSummary(verdicts []Verdict, took time.Duration) {
	fmt.Println()
	met := 0
	for _, v := range verdicts {
		if v.met() {
			met++
		}
		if !v.met() || v.Target.Group != "" {
			fmt.Println(v)
		}
	}
	fmt.Printf("%d of %d targets met, in %v\n", met, len(verdicts), took.Round(time.Second))
}

// markdown returns a table with a row for each verdict.
func markdown(verdicts []Verdict) []byte {
	table := []byte("| Case | rediskit | Best peer | Ratio (quartiles) | Target |\n|---|---|---|---|---|\n")
	for _, v := range verdicts {
		ours, peer, ratio, target := v.columns()
		if !v.met() {
			target += " **missed**"
		}
		table = fmt.Appendf(table, "| %s | %s | %s | %s | %s |\n", v.title(), ours, peer, ratio, target)
	}
	return table
}
