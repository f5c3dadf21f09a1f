package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/objectid/objectid/byid/job/internal/record"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/digest"
	"github.com/objectid/objectid/internal/idindex"
	"github.com/objectid/objectid/internal/mongodriver"
	"github.com/objectid/objectid/internal/mongoinfo"
)

// prepare checks the job against its server and its client, before anything is written.
func (j *job) prepare(ctx context.Context, r objectid.Range) error {
	if !j.Idempotent && j.State.Database().Client() != j.coll.Database().Client() {
		return errors.New("each batch is a transaction, which needs a Spec.State on the same client as the collection; " +
			"open both on one client, or set Spec.Idempotent if a batch may be done twice")
	}
	if j.Incremental && r.Max().Timestamp().After(time.Now()) {
		return fmt.Errorf("the range %v ends in the future, and Spec.Incremental would record as done what has yet to be written; "+
			"end it in the past, as objectid.Before does", r)
	}

	// A majority read would miss documents that were only just inserted.
	j.index.Coll = j.coll.Database().Collection(j.coll.Name(), options.Collection().
		SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Local()).
		SetRegistry(bson.NewRegistry()).SetBSONOptions(&options.BSONOptions{}))

	// Every query uses these bytes, so the digests are of the very filter that the batches hold.
	var filter bson.Raw // none is the same as {}
	if j.Filter != nil {
		var err error
		if filter, err = mongodriver.Encode(j.coll, j.Filter); err != nil {
			return fmt.Errorf("Spec.Filter: %w", err)
		}
		j.index.Filter = filter
	}
	j.digest = digest.Value(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: filter})
	j.outline = fmt.Sprintf("%x", sha256.Sum256(digest.Outliner{}.Of(filter)))
	if j.follows {
		j.digest, j.outline = record.FollowPrefix+j.digest, record.FollowPrefix+j.outline
	}

	err := retry(ctx, isOutage, func() (err error) {
		j.found, _, err = j.identify(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return retry(ctx, isOutage, func() error {
		if err := j.checkServer(ctx); err != nil {
			return err
		}
		if !j.SkipOtherIDs {
			if err := idindex.CheckTypes(ctx, j.index.Coll); err != nil {
				return err
			}
		}
		if !j.TrustTimes {
			if err := idindex.CheckTimes(ctx, j.index.Coll, r, "Spec.TrustTimes"); err != nil {
				return err
			}
		}
		return j.checkQuery(ctx)
	})
}

func (j *job) checkServer(ctx context.Context) (err error) {
	if j.server, err = mongoinfo.Hello(ctx, j.coll.Database(), readpref.Primary()); err != nil {
		return err
	}
	if j.follows && j.server.IsStandalone() {
		return errors.New("a job that follows needs a replica set or mongos, and this is a standalone server; run it as a replica set of one member")
	}
	if !j.Idempotent && j.server.IsStandalone() {
		return errors.New("each batch is a transaction, which needs a replica set or mongos, and this is a standalone server; " +
			"run it as a replica set of one member, or set Spec.Idempotent if a batch may be done twice")
	}
	return nil
}

// checkQuery has the server check the filter, on no documents. It also fits the workers
// to the pool that the query went through.
func (j *job) checkQuery(ctx context.Context) error {
	start := time.Now()
	cursor, err := j.index.Coll.Find(ctx, j.index.In(objectid.Range{}))
	j.roundTrip = time.Since(start)
	if err != nil && j.Filter != nil {
		return fmt.Errorf("Spec.Filter: %w", err)
	} else if err != nil {
		return err
	}
	const spared = 2 // connections: one for the renewal, and one to find batches
	if size := mongodriver.PoolSize(cursor); size > 0 && j.State.Database().Client() == j.coll.Database().Client() {
		j.Workers = min(j.Workers, max(size-spared, 1))
	}
	return cursor.Close(ctx)
}
