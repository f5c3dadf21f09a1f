// Package byid reads a collection for a service: in pages, as a feed of new documents, or in
// ranges of _id. It uses version 2 of the MongoDB driver, and changes no document.
//
// # Pages
//
//   - [Paginate] returns one page of a list in any order, with cursors that give nothing away.
//   - [Relay] gives such a page as a GraphQL connection.
//   - [List] returns a page in _id order, where any item's ID is a cursor.
//
// # Feeds
//
//   - [Follow] gives the documents that are new since a cursor, and misses none.
//   - [Tail] does the same in a loop.
//
// # Walks by _id
//
//   - [Partition] cuts a range into parts with equal numbers of documents, to
//     work on in parallel.
//   - [Batches] walks a range in steps of a given size.
//
// For work that keeps its own progress, such as a purge, a backfill or a function for each new
// document, see package [github.com/objectid/objectid/byid/job].
//
// List, Partition and Batches rely on the _id index, or on a collection that is
// clustered by _id. A time series collection has neither, so each of their queries
// would scan it. No range holds the zero ID, so none of them meets a document with
// that _id.
package byid
