// Ratios runs the benchmarks of the current directory and prints, as a Markdown
// table, each variant's time and its speed beside the first of its group.
//
// A shared machine's speed wanders from second to second. So a group is run in
// many short rounds, each ratio is taken within a round, and the table has medians.
// Much shorter rounds would time the page faults of a new process.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var resultLine = regexp.MustCompile(`(?m)^Benchmark\w+/(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`)

func main() {
	bench := flag.String("bench", ".", "run the groups that match this `regexp`")
	budget := flag.Duration("d", 40*time.Second, "how long to run each group")
	flag.Parse()
	if err := run(*bench, *budget); err != nil {
		log.Fatal(err)
	}
}

func run(pattern string, budget time.Duration) error {
	dir, err := os.MkdirTemp("", "ratios")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "bench.exe")
	if _, err := output("go", "test", "-c", "-o", binary); err != nil {
		return err
	}
	names, err := output(binary, "-test.list", pattern)
	if err != nil {
		return err
	}
	fmt.Println("| Work | Variant | ns | Times as fast as the first |\n|---|---|--:|--:|")
	for name := range strings.FieldsSeq(names) {
		work, ok := strings.CutPrefix(name, "Benchmark")
		if !ok {
			continue
		}
		var rounds []string
		// An odd number, so that the median is one of them.
		for start := time.Now(); len(rounds) < 3 || len(rounds)%2 == 0 || time.Since(start) < budget; {
			round, err := output(binary, "-test.run=^$", "-test.bench=^"+name+"$", "-test.benchtime=200ms")
			if err != nil {
				return err
			}
			rounds = append(rounds, round)
		}
		fmt.Print(rows(work, rounds))
	}
	return nil
}

func output(name string, args ...string) (string, error) {
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return string(out), nil
}

func rows(work string, rounds []string) string {
	var variants []string
	times, ratios := map[string][]float64{}, map[string][]float64{}
	for _, round := range rounds {
		var baseline float64
		for i, m := range resultLine.FindAllStringSubmatch(round, -1) {
			variant := m[1]
			ns, _ := strconv.ParseFloat(m[2], 64) // the pattern matched a number
			if i == 0 {
				baseline = ns
			}
			if times[variant] == nil {
				variants = append(variants, variant)
			}
			times[variant], ratios[variant] = append(times[variant], ns), append(ratios[variant], baseline/ns)
		}
	}
	var b strings.Builder
	for _, variant := range variants {
		fmt.Fprintf(&b, "| %s | %s | %.1f | %.2f |\n", work, variant, median(times[variant]), median(ratios[variant]))
		work = ""
	}
	return b.String()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
