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
	"github.com/objectid/objectid/internal/durable"
)

var transactionOptions = options.Transaction().
	SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority()).SetWriteConcern(durable.Majority())

// transact calls f in a transaction until one commits. The driver's WithTransaction
// would give up after two minutes, try again without a pause, and ignore ctx while
// it commits.
func (j *job) transact(ctx context.Context, f func(context.Context) error) error {
	ending, cancel := withGrace(ctx)
	defer cancel()
	return retry(ctx, isAborted, func() error {
		session, err := j.coll.Database().Client().StartSession()
		if err != nil {
			return err
		}
		defer session.EndSession(ending) // which aborts, unless a commit was tried
		if err := session.StartTransaction(transactionOptions); err != nil {
			return err
		}
		if err := f(mongo.NewSessionContext(ctx, session)); err != nil {
			j.abandon(ending, session)
			return err
		}
		return retry(ending, mayHaveCommitted, func() error { return session.CommitTransaction(ending) })
	})
}

// abandon ends a session's transaction for good. An abort is not enough: a first write
// that was cut off may reach the server after it, and would then begin the transaction
// and hold its locks for a minute. The server refuses that write once the session has
// begun a later transaction. If these calls fail too, the minute has to pass.
func (j *job) abandon(ctx context.Context, session *mongo.Session) {
	if session.AbortTransaction(ctx) == nil && session.StartTransaction(transactionOptions) == nil {
		j.index.Coll.FindOne(mongo.NewSessionContext(ctx, session), bson.M{"_id": objectid.Range{}})
	}
}

// isAborted reports whether a transaction failed in a way that a new one may not.
func isAborted(err error) bool { return durable.HasLabel(err, "TransientTransactionError") }

// mayHaveCommitted reports whether a commit has to be sent again to learn its outcome.
// Only the server can say that a transaction was aborted. The driver also puts that
// label on an error of its own, which has no code.
func mayHaveCommitted(err error) bool {
	var command mongo.CommandError
	if isAborted(err) {
		return errors.As(err, &command) && command.Code == 0
	}
	return isOutage(err)
}
