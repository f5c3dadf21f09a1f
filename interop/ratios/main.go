// Ratios runs the benchmarks of the parent directory and prints, as a Markdown
// table, each variant's median time and its speed beside the first of its group.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\w+/\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`)

func main() {
	bench := flag.String("bench", ".", "run the benchmarks that match this `regexp`")
	rounds := flag.Int("rounds", 9, "how many times to run them")
	flag.Parse()

	// Whole rounds, not -count, so that a slow spell hits every variant alike.
	var output strings.Builder
	for i := range *rounds {
		log.Printf("round %d of %d", i+1, *rounds)
		cmd := exec.Command("go", "test", "-run=^$", "-bench="+*bench, "-benchtime=300ms", ".")
		cmd.Stdout, cmd.Stderr = &output, os.Stderr
		if err := cmd.Run(); err != nil {
			log.Fatalf("%v\n%s", err, &output)
		}
	}
	fmt.Print(table(output.String()))
}

func table(output string) string {
	var names []string
	times := map[string][]float64{}
	for _, m := range resultLine.FindAllStringSubmatch(output, -1) {
		if times[m[1]] == nil {
			names = append(names, m[1])
		}
		ns, _ := strconv.ParseFloat(m[2], 64) // the pattern matched a number
		times[m[1]] = append(times[m[1]], ns)
	}

	var b strings.Builder
	b.WriteString("| Work | Variant | ns | Times as fast as the first |\n|---|---|--:|--:|\n")
	var group string
	var baseline float64
	for _, name := range names {
		slices.Sort(times[name])
		median := times[name][len(times[name])/2]
		work, variant, _ := strings.Cut(name, "/")
		if work == group {
			work = ""
		} else {
			group, baseline = work, median
		}
		fmt.Fprintf(&b, "| %s | %s | %.1f | %.2f |\n", work, variant, median, baseline/median)
	}
	return b.String()
}
