package job

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/topology"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
)

// A dead owner's transactions hold up the application's writes, so whoever replaces a
// claim that was not released kills the sessions in it. The driver lends the ID of a
// session that has ended to the application's next operation. So a session is ended only
// when no claim can hold it. Any other is just dropped, and the server expires it.

// startSessions gives each worker a new session, and returns their IDs.
func (j *job) startSessions() (ids []bson.Raw, err error) {
	j.sessions = nil
	for j.Transaction && len(ids) < j.Workers {
		session, err := j.coll.Database().Client().StartSession()
		if err != nil {
			return nil, err
		}
		j.sessions, ids = append(j.sessions, session), append(ids, session.ID())
	}
	return ids, nil
}

func (j *job) endSessions(ctx context.Context) {
	for _, session := range j.sessions {
		session.EndSession(ctx)
	}
	j.sessions = nil
}

// killSessions aborts the transactions of the sessions with the given IDs. If the server
// refuses, they have to run out of time.
func (j *job) killSessions(ctx context.Context, ids []bson.Raw) {
	if len(ids) == 0 {
		return // to the server, that would mean all of the user's
	}
	admin := j.coll.Database().Client().Database("admin")
	_ = retry(ctx, isOutage, func() error { return admin.RunCommand(ctx, bson.M{"killSessions": ids}).Err() })
}

func (j *job) transactionOptions() *options.TransactionOptionsBuilder {
	read := readconcern.Majority()
	if j.mongos {
		// Otherwise a shard that the transaction has already read can be given a chunk,
		// whose documents it does not see (MongoDB's SERVER-77506).
		read = readconcern.Snapshot()
	}
	return options.Transaction().SetReadPreference(readpref.Primary()).SetReadConcern(read).SetWriteConcern(durable.Majority())
}

// transact tries once to commit b together with its checkpoint. The driver's
// WithTransaction would repeat it whole, and ignore ctx while it commits.
func (w *worker) transact(ctx context.Context, b batch) error {
	ending, cancel := withGrace(ctx)
	defer cancel()
	session := w.sessions[w.number-1]
	if err := session.StartTransaction(w.transactionOptions()); err != nil {
		return err
	}
	defer w.abandon(ending, session)
	inside := mongo.NewSessionContext(ctx, session)
	if err := w.begin(inside); err != nil {
		return err
	}
	// The check cannot be part of the transaction. Nor can it follow the writes: if they
	// fill the server's cache, it waits for the transaction, which waits for it.
	if err := w.checkCollection(ctx); err != nil {
		return err
	}
	if err := w.apply(inside, b); err != nil {
		return err
	}
	if err := w.record(inside, b); err != nil {
		return err
	}
	return retry(ending, mayHaveCommitted, func() error { return session.CommitTransaction(ending) })
}

// begin starts ctx's transaction on the server, so that a later drop or rename of the
// collection cannot pass unnoticed. On a replica set, a read of the collection locks it.
// Through mongos that would hold up chunk moves, and a rename aborts the transaction
// whatever it has read. A view has no UUID, and a transaction cannot read every view.
func (t *term) begin(ctx context.Context) error {
	if t.mongos || t.uuid == "" {
		return readNothing(ctx, t.State)
	}
	return readNothing(ctx, t.index.Coll)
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
	case durable.HasLabel(err, transient), durable.HasCode(err, tooLarge, tooOld, cacheUnavailable, tooLargeForCache):
		return true
	case errors.As(err, new(mongo.ServerError)), durable.HasCode(err, writeConcernFailed):
		return isOutage(err)
	}
	// The driver sent nothing, for want of a server or a connection.
	return durable.IsPoolCleared(err) || errors.As(err, new(topology.ServerSelectionError)) ||
		errors.As(err, new(topology.WaitQueueTimeoutError)) || errors.As(err, new(topology.ConnectionError))
}

// mayHaveCommitted reports whether a commit has to be sent again to learn its outcome.
// Only the server can say that a transaction was aborted. The driver also puts that
// label on an error of its own, which has no code.
func mayHaveCommitted(err error) bool {
	var command mongo.CommandError
	if durable.HasLabel(err, transient) {
		return errors.As(err, &command) && command.Code == 0
	}
	return isOutage(err)
}
