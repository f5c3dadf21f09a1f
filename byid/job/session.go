package job

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// A dead owner's transactions hold up the application's writes, so whoever takes a
// claim that was not released kills the sessions in it. The driver lends the ID of a
// session that has ended to the application's next operation. So a session is ended only
// when no claim can hold it. Any other is just dropped, and the server expires it.

// startSessions gives each worker a new session, and returns their IDs.
func (j *job) startSessions() (ids []bson.Raw, err error) {
	j.sessions = nil
	for !j.Idempotent && len(ids) < j.Workers {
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
//
// Mongos sends the command to every member of every shard. One that is down makes it fail
// or wait, though the others have obeyed. So this neither waits long nor outlasts an outage.
func (j *job) killSessions(ctx context.Context, ids []bson.Raw) {
	if len(ids) == 0 {
		return // to the server, that would mean all of the user's
	}
	ctx, cancel := context.WithCancel(ctx) // A deadline would be sent along, and cut the killing short.
	defer cancel()
	defer time.AfterFunc(grace, cancel).Stop()
	admin := j.coll.Database().Client().Database("admin")
	passes := func(err error) bool { return isOutage(err) && !hasNoPrimary(err) }
	_ = retry(ctx, passes, func() error { return admin.RunCommand(ctx, bson.M{"killSessions": ids}).Err() })
}
