package snowflake_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/objectid/objectid/snowflake"
)

func Example() {
	g, err := snowflake.NewGenerator(snowflake.Standard(), snowflake.WithWorker(7))
	if err != nil {
		log.Fatal(err)
	}
	id, err := g.Next(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snowflake.Standard().Decompose(id).Worker)
	// Output: 7
}

// Baidu's UidGenerator counts seconds. Its 28 bits last eight and a half years,
// so a new system needs an epoch of its own.
func ExampleLayout_baidu() {
	baidu := snowflake.Layout{
		Epoch:    time.Date(2016, 5, 20, 0, 0, 0, 0, time.FixedZone("CST", 8*60*60)),
		Unit:     time.Second,
		TimeBits: 28, WorkerBits: 22, SequenceBits: 13,
	}
	parts := baidu.Decompose(171798691840172035)
	fmt.Println(parts.Time, parts.Worker, parts.Sequence)

	_, err := snowflake.NewGenerator(baidu, snowflake.WithWorker(21))
	fmt.Println(err)
	// Output:
	// 2016-07-16 12:53:20 +0000 UTC 21 3
	// objectid: time out of range: the layout's 28 time bits ran out at 2024-11-20T13:24:16Z
}
