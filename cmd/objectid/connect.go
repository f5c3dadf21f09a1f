package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/idindex"
)

const (
	uriEnv = "MONGODB_URI"

	// connectTimeout bounds the wait for a server to use.
	connectTimeout = 10 * time.Second

	// answerTimeout bounds the wait for a handshake or a heartbeat. A query has no
	// limit of its own, since a count may rightly take minutes; the driver ends it
	// when a heartbeat fails.
	answerTimeout = 5 * time.Second
)

// mongoFlags are --uri, --db and --collection, which together name a collection.
type mongoFlags struct {
	cmd                 *cobra.Command
	uri, db, collection string

	kind string // "view" for a view; set by withCollection
}

const indexHelp = `The _id index is enough for that, unless the collection is
clustered, has a collation, or is sharded on another key.`

func addMongoFlags(cmd *cobra.Command) *mongoFlags {
	f := &mongoFlags{cmd: cmd}
	// The variable is not the flag's default, which --help would print.
	cmd.Flags().StringVar(&f.uri, "uri", "", "MongoDB connection `URI` (default $"+uriEnv+")")
	cmd.Flags().StringVar(&f.db, "db", "", "database `NAME` (default the one in the URI)")
	cmd.Flags().StringVar(&f.collection, "collection", "", "collection `NAME`")
	return f
}

// withCollection connects and calls use, if the collection exists and has an _id index.
func (f *mongoFlags) withCollection(ctx context.Context, use func(*mongo.Collection) error) error {
	return f.connect(ctx, func(coll *mongo.Collection) (err error) {
		if f.kind, err = collectionKind(ctx, coll); err != nil {
			return err
		}
		return use(coll)
	})
}

// connect connects and calls use, whether or not the collection exists.
func (f *mongoFlags) connect(ctx context.Context, use func(*mongo.Collection) error) error {
	opts, err := f.clientOptions()
	if err != nil {
		return err
	}
	client, err := mongo.Connect(opts)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = client.Disconnect(ctx) // any write has been acknowledged
	}()
	err = use(client.Database(f.db).Collection(f.collection))
	if mongo.IsTimeout(err) || mongo.IsNetworkError(err) {
		return fmt.Errorf("MongoDB timed out or cannot be reached: %w", err)
	}
	return err
}

// collectionKind returns coll's type as the server lists it, which some leave empty,
// or says why coll cannot be read in _id order.
func collectionKind(ctx context.Context, coll *mongo.Collection) (string, error) {
	listed, err := coll.Database().ListCollectionSpecifications(ctx, bson.M{"name": coll.Name()},
		options.ListCollections().SetNameOnly(true).SetAuthorizedCollections(true))
	switch {
	case err != nil:
		return "", fmt.Errorf("reading from MongoDB: %w", err)
	case len(listed) == 0:
		// The server lists only the collections that the user may read. A query tells one
		// that is missing from one that is forbidden.
		_, err := idindex.Index{Coll: coll}.Trim(ctx, objectid.All())
		return "", cmp.Or(err, fmt.Errorf("database %q has no collection %q", coll.Database().Name(), coll.Name()))
	case listed[0].Type == "timeseries":
		return "", fmt.Errorf("%q is a time series collection, which has no _id index; query it by its time field instead", coll.Name())
	}
	return listed[0].Type, nil
}

// clientOptions checks the flags, and sets f.db from the URI if it was not given.
func (f *mongoFlags) clientOptions() (*options.ClientOptions, error) {
	uri := f.uri
	if uri == "" {
		uri = os.Getenv(uriEnv)
	}
	if uri == "" || f.collection == "" {
		return nil, usagef("give --uri (or set %s), --db and --collection", uriEnv)
	}
	// Given a password that is not percent-encoded, the driver takes pieces of it
	// for a host or an option, and quotes them in its errors.
	_, err := url.PathUnescape(uri)
	if m := userInfo.FindStringSubmatch(uri); err != nil || m != nil && unencodedPassword.MatchString(m[1]) {
		return nil, usageError{errors.New("the URI's user name, password and options must be percent-encoded: write @ as %40, : as %3A, / as %2F, ? as %3F and % as %25")}
	}
	opts := options.Client().SetServerSelectionTimeout(connectTimeout).SetConnectTimeout(answerTimeout).
		SetHeartbeatInterval(2 * time.Second).ApplyURI(uri)
	if err := opts.Validate(); err != nil {
		return nil, usageError{err}
	}
	if m := databaseInURI.FindStringSubmatch(uri); m != nil && !f.cmd.Flags().Changed("db") {
		f.db, _ = url.PathUnescape(m[1]) // the whole URI was unescaped above
	}
	if f.db == "" {
		return nil, usagef("give --db, or name the database in the URI, as in mongodb://localhost/shop")
	}
	return opts, nil
}

var (
	// databaseInURI gives the path that follows a URI's hosts.
	databaseInURI = regexp.MustCompile(`^[^/]*//[^/?]*/([^?]+)`)

	// userInfo gives all that comes between a URI's scheme and its last @.
	userInfo = regexp.MustCompile(`(?s)^(?:.*?://)?(.*)@`)

	// unencodedPassword matches user information with a character that should be escaped.
	unencodedPassword = regexp.MustCompile(`(?s):.*[:@/?]|[@/?].*:`)

	// secretOption gives the value of a URI option that is a secret.
	secretOption = regexp.MustCompile(`(?i)(?:password=|AWS_SESSION_TOKEN:)([^&,]+)`)
)

// hideSecrets removes from message the passwords of any URIs among args.
func hideSecrets(message string, args []string) string {
	hide := func(before, secret, after string) {
		quoted := fmt.Sprintf("%q", secret)
		for _, form := range []string{secret, quoted[1 : len(quoted)-1]} {
			message = strings.ReplaceAll(message, before+form+after, before+"***"+after)
		}
	}
	for _, arg := range args {
		if m := userInfo.FindStringSubmatch(arg); m != nil {
			if _, password, ok := strings.Cut(m[1], ":"); ok {
				hide(":", password, "@")
			}
		}
		for _, m := range secretOption.FindAllStringSubmatch(arg, -1) {
			hide("", m[1], "")
		}
	}
	return message
}
