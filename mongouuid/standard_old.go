//go:build !go1.27

package mongouuid

import "go.mongodb.org/mongo-driver/v2/bson"

func readStandard(*bson.Registry) {} // the standard library has no UUID yet
