// Command bench times rediskit beside its peers, in turn within one run, on servers
// that it starts itself. docs/performance.md describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/zeromicro/go-zero/core/logx"
)

var (
	pattern      = flag.String("case", "", "run the cases whose name matches this `regexp`, also those that run on request")
	everyCase    = flag.Bool("all", false, "run also the cases that run on request")
	listOnly     = flag.Bool("list", false, "print the names of the cases, and run none")
	roundCount   = flag.Int("rounds", 0, "run `n` rounds of each case: 1 to see that it works, or many to settle a close ratio")
	chartFile    = flag.String("chart", "", "draw the ratios into this SVG `file`")
	markdownFile = flag.String("markdown", "", "write the results to this `file` as a Markdown table")
	profileFile  = flag.String("profile", "", "run only rediskit's side, and write its CPU profile to this `file`")
)

func main() {
	flag.Parse()
	logging.Disable()
	logx.Disable()

	cases := slices.DeleteFunc(selectCases(*pattern, *everyCase), lacksModule)
	if len(cases) == 0 {
		log.Fatal("no case to run")
	}
	if *listOnly {
		for _, c := range cases {
			fmt.Println(c.Name)
		}
		return
	}

	w := new(World)
	defer w.Close()
	if *profileFile != "" {
		profile(w, cases, *profileFile)
		return
	}
	compare(w, cases)
}

// lacksModule reports, also to the user, that c cannot run.
func lacksModule(c Case) bool {
	lacks := c.Module && os.Getenv("REDISBLOOM_MODULE") == ""
	if lacks {
		fmt.Fprintf(os.Stderr, "%s: not run, REDISBLOOM_MODULE is not set\n", c.Name)
	}
	return lacks
}

func compare(w *World, cases []Case) {
	start := time.Now()
	var verdicts []Verdict
	for _, c := range cases {
		if *roundCount > 0 {
			c.Rounds = *roundCount
		}
		began := time.Now()
		sides := measure(w, c)
		judged := judge(c, sides)
		printCase(c, time.Since(began), sides, judged)
		verdicts = append(verdicts, judged...)
	}

	verdicts = poolGroups(verdicts)
	printSummary(verdicts, time.Since(start))
	if *chartFile != "" {
		check(os.WriteFile(*chartFile, draw(verdicts), 0o600))
	}
	if *markdownFile != "" {
		check(os.WriteFile(*markdownFile, markdown(verdicts), 0o600))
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
