package main

import (
	"fmt"
	"html"
	"math"
	"slices"
)

// draw returns an SVG with a bar for each ratio on a logarithmic scale, and a mark
// for its target.
func draw(verdicts []Verdict) []byte {
	const left, width, top, row = 370.0, 480.0, 62, 17
	groups := byLabel(slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Target.Ratio == 0 }))
	x := func(ratio float64) float64 { return left + width*math.Log2(min(max(ratio, 0.5), 256)/0.5)/9 }
	bottom := top + row*len(groups)

	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="910" height="%d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="18" font-size="14" font-weight="bold">The best peer's figure divided by rediskit's: above 1, rediskit is ahead</text>
<text x="10" y="35">Blue: target met. Orange: missed. The black mark is the target. Figures are times unless named; a group shows its median.</text>
`, bottom+10)
	for ratio := 0.5; ratio <= 256; ratio *= 2 {
		svg = fmt.Appendf(svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%vx</text>`+"\n", x(ratio), top-4, bottom, top-8, ratio)
	}
	for i, group := range groups {
		ratios, _ := tally(group)
		ratio, target, y, colour := median(ratios), group[0].Target.Ratio, top+row*i, "#2b6cb0"
		if ratio < target {
			colour = "#dd6b20"
		}
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`, left-8, y+11, html.EscapeString(group[0].label()))
		svg = fmt.Appendf(svg, `<rect x="%.0f" y="%d" width="%.1f" height="12" fill="%s"/>`, left, y+1, x(ratio)-left, colour)
		svg = fmt.Appendf(svg, `<path d="M%.1f %dv14" stroke="black" stroke-width="2"/>`, x(target), y)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%s</text>`+"\n", x(max(ratio, target))+6, y+11, short(ratio))
	}
	return append(svg, "</svg>\n"...)
}
