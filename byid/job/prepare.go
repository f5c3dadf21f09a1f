package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/idindex"
)

// prepare makes the checks that need the server, before anything is written. It sets
// j.index and j.digest.
func (j *job) prepare(ctx context.Context) error {
	// A majority read would miss documents that were only just inserted.
	j.index.Coll = j.coll.Database().Collection(j.coll.Name(), options.Collection().
		SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Local()).
		SetRegistry(bson.NewRegistry()).SetBSONOptions(&options.BSONOptions{}))

	return retry(ctx, isOutage, func() error {
		hello, err := j.coll.Database().RunCommand(ctx, bson.M{"hello": 1}).Raw()
		if err != nil {
			return err
		}
		msg, _ := hello.Lookup("msg").StringValueOK()
		hasTransactions := msg == "isdbgrid" || !hello.Lookup("setName").IsZero()
		if j.Transaction && !hasTransactions {
			return errors.New("Spec.Transaction needs a replica set or mongos, and this server stands alone")
		}
		if !j.SkipOtherIDs {
			if err := idindex.CheckTypes(ctx, j.index.Coll); err != nil {
				return err
			}
		}
		j.digest = durable.Digest(bson.RawValue{Type: bson.TypeEmbeddedDocument}) // no filter is the same as {}
		switch {
		case j.Filter == nil:
			return nil
		case hasTransactions:
			// Only a transaction can send a query of the user's own collection value to the
			// primary. A clone of it would lose the client's BSON options.
			return j.transact(ctx, j.echoFilter)
		}
		return j.echoFilter(ctx)
	})
}

// errNoDatabase means that mongos ran no pipeline, as there is nothing to work on.
var errNoDatabase = errors.New("the database does not exist")

// echoFilter has the server check the filter and send it back, which is the only way
// to see how the collection's registry and options encode it. All later queries use
// those bytes, so the digest is of the very filter that the batches hold.
func (j *job) echoFilter(ctx context.Context) error {
	cursor, err := j.coll.Aggregate(ctx, bson.A{
		bson.M{"$match": idindex.Index{Filter: j.Filter}.In(objectid.Range{})},
		bson.M{"$facet": bson.M{"none": bson.A{bson.M{"$limit": 1}}}}, // makes one document out of none
		bson.M{"$project": bson.M{"filter": bson.M{"$literal": j.Filter}}},
	})
	if err != nil {
		return fmt.Errorf("Spec.Filter: %w", err)
	}
	defer cursor.Close(ctx)
	if !cursor.Next(ctx) {
		return cmp.Or(cursor.Err(), errNoDatabase)
	}
	filter := cursor.Current.Lookup("filter")
	j.index.Filter, j.digest = bson.Raw(slices.Clone(filter.Value)), durable.Digest(filter)
	return nil
}
