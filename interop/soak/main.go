// Soak runs each generator flat out, then counts its duplicates and order
// breaks. It keeps every ID, so it needs some 3 GB at the default settings, and
// exits with status 1 if objectid has either fault.
package main

import (
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/objectid/objectid"
)

func main() {
	d := flag.Duration("d", 4*time.Second, "how long to run each generator")
	goroutines := flag.Int("g", 2, "goroutines")
	flag.Parse()

	fmt.Println("| Generator | IDs | Duplicates | Order breaks |\n|---|--:|--:|--:|")
	report := func(name string, newID func() objectid.ID) (faults int) {
		runtime.GC()
		total, duplicates, breaks := count(generate(newID, *goroutines, *d))
		fmt.Printf("| %s | %d | %d | %d |\n", name, total, duplicates, breaks)
		return duplicates + breaks
	}
	faults := report("objectid", objectid.New)
	report("driver", func() objectid.ID { return objectid.ID(bson.NewObjectID()) })
	if faults > 0 {
		log.Fatal("objectid broke a promise")
	}
}

// generate returns the IDs of each goroutine, in the order in which it got them.
func generate(newID func() objectid.ID, goroutines int, d time.Duration) [][]objectid.ID {
	lists := make([][]objectid.ID, goroutines)
	for i := range lists {
		// Fault the pages in first, or the kernel sets the pace.
		lists[i] = slices.Repeat([]objectid.ID{{1}}, int(d.Seconds()*50e6)/goroutines)
	}
	var stop atomic.Bool
	time.AfterFunc(d, func() { stop.Store(true) })
	var wg sync.WaitGroup
	for i := range lists {
		wg.Go(func() {
			ids := lists[i][:0]
			for !stop.Load() {
				ids = append(ids, newID())
			}
			lists[i] = ids
		})
	}
	wg.Wait()
	return lists
}

// count returns how many IDs there are, how many repeat another, and how many
// are not above the one that their goroutine got before.
func count(lists [][]objectid.ID) (total, duplicates, breaks int) {
	for _, ids := range lists {
		for i := 1; i < len(ids); i++ {
			if ids[i].Compare(ids[i-1]) <= 0 {
				breaks++
			}
		}
	}
	all := slices.Concat(lists...)
	slices.SortFunc(all, objectid.ID.Compare)
	return len(all), len(all) - len(slices.Compact(all)), breaks
}
