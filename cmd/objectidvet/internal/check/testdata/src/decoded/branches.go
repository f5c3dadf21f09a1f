package decoded

import (
	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

func branches(ch chan int, results []*mongo.InsertOneResult, id objectid.ID) {
	var previous any
	for _, r := range results {
		if previous != nil {
			_ = previous.(objectid.ID) // want "never holds"
		}
		previous = r.InsertedID

		var a, b, c any = id, id, id
		if len(ch) == 1 {
			a = r.InsertedID
			println(a)
			continue
		}
		_ = a.(objectid.ID)
		if len(ch) == 2 {
			b = r.InsertedID
			panic(b)
		}
		_ = b.(objectid.ID)
		select {
		case <-ch:
			c = r.InsertedID
			println(c)
		default:
			_ = c.(objectid.ID)
		}
	}
}

func literals(r *mongo.InsertOneResult, run func(func())) {
	v := r.InsertedID
	run(func() {
		_ = v.(objectid.ID) // want "never holds"
	})
	var w any = r.InsertedID
	run(func() {
		w = "text"
		_, _ = w.(objectid.ID)
	})
}
