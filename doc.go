// Package objectid provides MongoDB ObjectIds, for assigning _id, querying by creation
// time and serving in JSON APIs. It links only the standard library.
//
// # Storing IDs
//
// Use [ID] where you would use the driver's ObjectID, and assign [New] before
// inserting:
//
//	type Order struct {
//		ID     objectid.ID `bson:"_id" json:"id"`
//		Coupon objectid.ID `bson:"coupon,omitempty" json:"coupon,omitzero"`
//	}
//
//	coll.InsertOne(ctx, Order{ID: objectid.New()})
//
// With driver v2, connect like this, which makes IDs fast and refuses to send a zero one:
//
//	mongo.Connect(mongov2.StrictOptions(), options.Client().ApplyURI(uri))
//
// Driver v1 needs a blank import of package mongov1. What a driver decodes into an
// interface, such as an InsertedID, has the driver's own type: use [As] or [MustFrom]
// on it, not a type assertion.
//
// On any other client the zero ID is written as zeros, so an unset _id is stored once
// and then fails with E11000. With omitempty the driver's generator fills it in, not
// this one. An optional field takes BSON omitempty, JSON omitzero, or *ID.
//
// For a type of your own, write
//
//	type UserID struct{ objectid.ID }
//
// "type UserID objectid.ID" loses the methods and is stored as binary. Do not
// embed ID in a document's struct: its methods would hide the other fields.
//
// # Querying by time
//
// An ID begins with the second in which it was made, so the _id index is also
// an index of creation time. [Between], [Since], [Before], [Day] and
// [ParseDays] return a [Range], which is a filter:
//
//	coll.Find(ctx, bson.M{"_id": objectid.Between(from, to)})
//
// Package byid builds on a Range to page through a collection and to cut it into
// equal parts, and it follows new documents. Package byid/job runs purges and
// backfills that survive being killed, and a function for each new document.
//
// # Reading IDs
//
// An ID is 24 hex digits in text, JSON and SQL. [Parse] reads only that;
// [ParseAny] also reads what people paste. Every failure matches [ErrInvalid],
// quotes the input and gives the cause, and a failed decode leaves its target
// unchanged.
//
// For a public API, packages typed and opaque give each kind of document an ID type
// of its own, whose text hides the time and the host.
//
// # Making IDs
//
// [New] and [Fill] use a default [Generator], whose documentation states the
// promises. [NewGenerator] takes options for the identity, the clock and
// contention. Between processes, uniqueness is a matter of odds, as with the
// driver, unless each has a configured identity or a [Lease].
//
// [NewAt] is for backfills and [Derive] for imports that may be run twice. [NewSecure]
// hides the host and the rate, and [NewPrecise] holds milliseconds.
//
// Inside a [testing/synctest] bubble, all of these use the real time. For the
// bubble's, make a generator with WithClock(time.Now).
package objectid
