// Package v1hook lets package mongov1 lend the root package a conversion to
// driver v1's ObjectID, which the root cannot import.
package v1hook

// ToObjectID returns a primitive.ObjectID. It is nil unless mongov1 is linked,
// and is written only by that package's init.
var ToObjectID func([12]byte) any
