package main

import (
	"fmt"
	"html"
	"math"
	"regexp"
	"slices"
)

// The layout of the chart, in pixels, and the ends of its scale.
const (
	chartLeft, chartWidth = 400.0, 480.0
	chartTop, chartRow    = 80, 18
	leastRatio, mostRatio = 0.25, 16.0
)

// variant matches the parts of a name that tell a place, a count or a size.
var variant = regexp.MustCompile(`/((single|cluster)(\+1ms)?|\d+B?)(/|$)`)

// job is what the verdicts of one row have in common.
func (v Verdict) job() string {
	name := v.Name
	for variant.MatchString(name) {
		name = variant.ReplaceAllString(name, "$4")
	}
	if v.Target.Metric != "" {
		name += ", " + v.Target.Metric
	}
	if v.Target.Peers != "" {
		name += " (" + v.Target.Peers + ")"
	}
	return name
}

func chartX(ratio float64) float64 {
	ratio = min(max(ratio, leastRatio), mostRatio)
	return chartLeft + chartWidth*math.Log(ratio/leastRatio)/math.Log(mostRatio/leastRatio)
}

// draw returns an SVG with a row for each job and a dot for each of its cases, on a
// logarithmic scale.
func draw(verdicts []Verdict) []byte {
	ratios := slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Target.Ratio == 0 })
	jobs := gather(ratios, Verdict.job)
	bottom := chartTop + chartRow*len(jobs)

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="980" height="%d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="18" font-size="14" font-weight="bold">The best peer's figure divided by rediskit's: above 1, rediskit is ahead</text>
<text x="10" y="35">A dot is one case: blue if it meets its target, orange if not. Figures are times unless named, and brackets name the peers that count.</text>
<text x="10" y="50">Full dots are on one server over loopback, with their target as a black mark and their range on the right. Rings are on Cluster or with 1 ms added.</text>
`, bottom+10)
	for ratio := leastRatio; ratio <= mostRatio; ratio *= 2 {
		colour := "#ddd"
		if ratio == 1 {
			colour = "#888"
		}
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="%s"/>`, chartX(ratio), chartTop-4, bottom, colour)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="middle">%vx</text>`+"\n", chartX(ratio), chartTop-8, ratio)
	}
	for i, cases := range jobs {
		svg = drawRow(svg, cases, chartTop+chartRow*i+chartRow/2)
	}
	return append(svg, "</svg>\n"...)
}

func drawRow(svg []byte, cases []Verdict, y int) []byte {
	svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`, chartLeft-10, y+4, html.EscapeString(cases[0].job()))
	svg = fmt.Appendf(svg, `<path d="M%.0f %dh%.0f" stroke="#eee"/>`, chartLeft, y, chartWidth)
	var atHome []float64
	for _, v := range cases {
		colour := "#dd6b20"
		if v.met() {
			colour = "#2b6cb0"
		}
		x := chartX(v.Ratio.median)
		if !v.Place.home() {
			svg = fmt.Appendf(svg, `<circle cx="%.1f" cy="%d" r="2.5" fill="none" stroke="%s"/>`, x, y, colour)
			continue
		}
		atHome = append(atHome, v.Ratio.median)
		svg = fmt.Appendf(svg, `<circle cx="%.1f" cy="%d" r="4" fill="%s"/>`, x, y, colour)
		svg = fmt.Appendf(svg, `<path d="M%.1f %dv14" stroke="black" stroke-width="2"/>`, chartX(v.Target.Ratio), y-7)
	}
	if len(atHome) > 0 {
		span := short(slices.Min(atHome))
		if len(atHome) > 1 {
			span += "–" + short(slices.Max(atHome))
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%s</text>`, chartLeft+chartWidth+12, y+4, span)
	}
	return append(svg, '\n')
}
