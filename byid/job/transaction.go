package job

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoerr"
	"github.com/objectid/objectid/internal/mongoinfo"
)

func (j *job) transactionOptions() *options.TransactionOptionsBuilder {
	read := readconcern.Majority()
	if j.server.IsMongos() {
		// Otherwise a shard that the transaction has already read can be given a chunk,
		// whose documents it does not see (MongoDB's SERVER-77506).
		read = readconcern.Snapshot()
	}
	return options.Transaction().SetReadPreference(readpref.Primary()).SetReadConcern(read).SetWriteConcern(durable.Majority())
}

// transact tries once to commit b together with a worker's checkpoint. The driver's
// WithTransaction would repeat it whole, and ignore ctx while it commits.
//
// The application's writes to b wait from do's first write until the commit. To keep that
// short, the checkpoint is written before do is called.
func (t *term) transact(ctx context.Context, worker int32, b batch, checkpoint bson.M, do func(context.Context) error) error {
	ending, cancel := clock.WithGrace(ctx, grace)
	defer cancel()
	session := t.sessions[worker-1]
	if err := session.StartTransaction(t.transactionOptions()); err != nil {
		return err
	}
	defer t.abandon(ending, session)
	inside := mongo.NewSessionContext(ctx, session)
	if err := t.update(inside, worker, checkpoint); err != nil {
		return err
	}
	empty, err := t.enter(inside, b)
	if err != nil {
		return err
	}
	if err := t.checkCollection(ctx); err != nil { // A transaction may not list collections, so this is outside it.
		return err
	}
	if !empty {
		if err := do(inside); err != nil {
			return err
		}
	}
	// Through mongos, a rename since the check aborts the transaction only from MongoDB 7.0.
	if t.server.IsMongos() && t.server.WireVersion < mongoinfo.Wire70 {
		if err := t.checkCollection(ctx); err != nil {
			return err
		}
	}
	return retry(ending, mayHaveCommitted, func() error { return session.CommitTransaction(ending) })
}

// enter makes the transaction's first read of the collection, and reports whether b is empty.
//
// On a replica set, any read locks the collection against a drop or a rename. Through mongos
// it would only hold up chunk moves. A batch that seemed empty is read again, because a query
// outside a transaction can miss a document that is being updated.
func (t *term) enter(ctx context.Context, b batch) (empty bool, err error) {
	switch {
	case t.found.UUID == "": // It may be a view, and a transaction cannot read every view.
	case b.documents == 0:
		err := t.index.Coll.FindOne(ctx, t.index.In(b.Range)).Err()
		if !errors.Is(err, mongo.ErrNoDocuments) {
			return false, err
		}
	case !t.server.IsMongos():
		return false, readNothing(ctx, t.index.Coll)
	}
	return b.documents == 0, nil
}

func readNothing(ctx context.Context, coll *mongo.Collection) error {
	_, err := coll.Find(ctx, bson.M{"_id": objectid.Range{}})
	return err
}

// abandon ends a session's transaction for good, unless a commit has. An abort is not
// enough: a first write that was cut off may reach the server after it, and would then
// begin the transaction and hold its locks for a minute. The server refuses that write
// once the session has begun a later transaction. If these calls fail too, the minute
// has to pass.
func (j *job) abandon(ctx context.Context, session *mongo.Session) {
	if session.AbortTransaction(ctx) == nil && session.StartTransaction(j.transactionOptions()) == nil {
		_ = readNothing(mongo.NewSessionContext(ctx, session), j.index.Coll)
		_ = session.AbortTransaction(ctx)
	}
}

const transient = "TransientTransactionError"

// isAborted reports whether a transaction failed in a way that a later or a smaller one
// may not. An outage counts only if it is MongoDB's, since do may call other services.
func isAborted(err error) bool {
	const tooLarge, tooOld, cacheUnavailable, tooLargeForCache = 257, 290, 365, 388
	const writeConcernFailed = 64
	switch {
	case errors.Is(err, errGaveUp): // on a commit, which may have happened
		return false
	case mongoerr.HasLabel(err, transient), mongoerr.HasCode(err, tooLarge, tooOld, cacheUnavailable, tooLargeForCache):
		return true
	case errors.As(err, new(mongo.ServerError)), mongoerr.HasCode(err, writeConcernFailed):
		return isOutage(err)
	}
	// The driver sent nothing, for want of a server or a connection.
	return mongoerr.IsPoolCleared(err) || mongodriver.IsNoServer(err) || mongodriver.IsNoConnection(err)
}

// mayHaveCommitted reports whether a commit has to be sent again to learn its outcome.
// Only the server can say that a transaction was aborted. The driver also puts that
// label on an error of its own, which has no code.
func mayHaveCommitted(err error) bool {
	var command mongo.CommandError
	if mongoerr.HasLabel(err, transient) {
		return errors.As(err, &command) && command.Code == 0
	}
	return isOutage(err)
}
