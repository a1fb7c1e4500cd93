// Command bench times rediskit beside its peers, in turn within one run, on servers
// that it starts itself. docs/performance.md describes the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"

	"github.com/redis/go-redis/v9/logging"
	"github.com/zeromicro/go-zero/core/logx"
)

func allCases() []Case {
	return slices.Concat(bloomCases(), lockCases(), pipelineCases(), bulkCases(), scaleCases(), operationCases())
}

func main() {
	pick := flag.String("case", "", "run the cases whose name matches this `regexp`")
	chart := flag.String("chart", "", "draw the ratios into this SVG `file`")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	logging.Disable()
	logx.Disable()
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	w := new(World)
	defer w.Close()
	var verdicts []Verdict
	for _, c := range allCases() {
		if !regexp.MustCompile(*pick).MatchString(c.Name) {
			continue
		}
		if c.NeedsModule && os.Getenv("REDISBLOOM_MODULE") == "" {
			fmt.Printf("%s: not run, REDISBLOOM_MODULE is not set\n", c.Name)
			continue
		}
		verdicts = append(verdicts, report(c, measure(w, c))...)
	}
	summarize(verdicts)
	if *chart != "" {
		check(os.WriteFile(*chart, draw(verdicts), 0o600))
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
