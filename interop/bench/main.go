// Bench runs the project's benchmarks and prints them as Markdown tables: each
// variant's time, and how many times as fast it is as the first of its group.
// Run it in interop, or with "make bench".
//
// A shared machine's speed wanders from second to second. So a group is run in
// several short rounds, and each variant is compared with the first within a round.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	ours      = "."
	byid      = "github.com/objectid/objectid/byid"
	newestGo  = "go1.27.3"
	peersOnly = "/^(driver|objectid)$"
)

// A group is one benchmark function, whose sub-benchmarks are its variants.
type group struct {
	title     string
	pattern   string // for -test.bench, less the word Benchmark
	pkg       string
	toolchain string // or "" for the one in use
	runs      int    // how many processes to start
	count     int    // how many rounds in each; more than 1 where the set-up is slow
}

var groups = []group{
	{"A document with three IDs, driver v2", "DocumentV2$", ours, "", 10, 1},
	{"A list of two IDs, driver v2", "PairV2$", ours, "", 10, 1},
	{"A list of 1,000 IDs, driver v2", "ListV2$", ours, "", 10, 1},
	{"A document with three IDs, driver v1", "DocumentV1$", ours, "", 10, 1},
	{"A list of 1,000 IDs, driver v1", "ListV1$", ours, "", 10, 1},
	{"Writing three IDs, driver v2", "StrictDocumentV2$", ours, "", 10, 1},
	{"Writing 1,000 IDs, driver v2", "StrictListV2$", ours, "", 10, 1},
	{"Writing three IDs, driver v1", "StrictDocumentV1$", ours, "", 10, 1},
	{"Writing 1,000 IDs, driver v1", "StrictListV1$", ours, "", 10, 1},
	{"InsertMany of 1,000 documents", "InsertMany1000$", ours, "", 1, 5},
	{"json.Marshal of 1,000 IDs", "MarshalJSON1000$", ours, "", 8, 1},
	{"json.Unmarshal of 1,000 IDs", "UnmarshalJSON1000$", ours, "", 8, 1},
	{"json.Marshal of 1,000 IDs, Go 1.27", "MarshalJSON1000$" + peersOnly, ours, newestGo, 10, 1},
	{"json.Unmarshal of 1,000 IDs, Go 1.27", "UnmarshalJSON1000$" + peersOnly, ours, newestGo, 10, 1},
	{"Partition of a million documents", "Partition$", byid, "", 1, 4},
	{"The same through mongos, hashed", "PartitionHashed$", byid, "", 1, 4},
	{"A page of 20, 90,000 deep", "Page$", byid, "", 1, 10},
	{"A page that needs two round trips", "PageBesideOr$", byid, "", 1, 10},
	{"Page after page, by two fields and `_id`", "WalkBesideOr$", byid, "", 1, 10},
	{"Catching up on 100,000 inserts", "FeedCatchUp$", byid, "", 1, 4},
	{"The same on 10,000 in one transaction", "FeedTransaction$", byid, "", 1, 6},
	{"From an insert to a waiting call's return", "FeedWake$", byid, "", 5, 1},
	{"The same, until 1,000 have returned", "FeedWake1000$", byid, "", 1, 3},
	{"The same for one of 1,000 with filters of their own", "FeedWakeOneOf1000$", byid, "", 3, 1},
	{"An empty poll", "FeedPoll$", byid, "", 5, 1},
	{"A job's update of 100,000 documents", "JobBesideBatches$", byid + "/job", "", 1, 4},
	{"The same, beside one command", "JobBesideUpdateMany$", byid + "/job", "", 1, 4},
	{"Adding 5,000 inserts to a total", "Follow$", byid + "/job", "", 1, 4},
	{"From an insert to its function", "FollowWake$", byid + "/job", "", 1, 5},
	{"A new ID", "New$", ours, "", 8, 1},
	{"A new ID, on two goroutines", "New2Goroutines$", ours, "", 8, 1},
	{"Next, flat out for seconds", "Next$", ours, "", 3, 1},
	{"Parsing an ID", "Parse$", ours, "", 8, 1},
	{"An ID's string", "Hex$", ours, "", 8, 1},
}

func main() {
	only := flag.String("bench", ".", "run the groups whose benchmark's name matches this `regexp`")
	times := flag.Int("x", 1, "run `N` times as many rounds, for a narrower spread")
	flag.Parse()
	if err := run(*only, *times); err != nil {
		log.Fatal(err)
	}
}

func run(only string, times int) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	fmt.Print(tableHeader)
	for _, g := range groups {
		if !wanted.MatchString(g.pattern) {
			continue
		}
		output, err := g.run(dir, times)
		if err != nil {
			return fmt.Errorf("%s: %w", g.title, err)
		}
		rows, err := tableRows(g.title, output)
		if err != nil {
			return fmt.Errorf("%s: %w", g.title, err)
		}
		fmt.Print(rows)
	}
	return nil
}

// run returns the output of all of g's rounds. It keeps test binaries in dir.
func (g group) run(dir string, times int) (output []byte, err error) {
	binary := filepath.Join(dir, filepath.Base(g.pkg)+g.toolchain+".exe")
	if _, err := os.Stat(binary); err != nil {
		build := exec.Command("go", "test", "-c", "-o", binary, g.pkg)
		if g.toolchain != "" {
			build.Env = append(build.Environ(), "GOTOOLCHAIN="+g.toolchain)
		}
		if out, err := build.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, out)
		}
	}
	for range g.runs * times {
		// Much shorter rounds would time the page faults of a new process.
		out, err := exec.Command(binary, "-test.run=^$", "-test.bench=^Benchmark"+g.pattern,
			"-test.benchtime=120ms", "-test.count="+strconv.Itoa(g.count)).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, out)
		}
		output = append(output, out...)
	}
	return output, nil
}
