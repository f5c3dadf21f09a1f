package byid

import "go.mongodb.org/mongo-driver/v2/mongo"

var StringsAlwaysDiffer = stringsAlwaysDiffer

// Waiting returns how many calls wait on the shared streams of coll's client.
func Waiting(coll *mongo.Collection) (n int) {
	hubs.Lock()
	defer hubs.Unlock()
	for key, h := range hubs.all {
		if key.client == coll.Database().Client() {
			h.mu.Lock()
			n += len(h.waiting)
			h.mu.Unlock()
		}
	}
	return n
}
