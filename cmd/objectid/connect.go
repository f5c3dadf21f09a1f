package main

import (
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
)

const (
	uriEnv         = "MONGODB_URI"
	connectTimeout = 10 * time.Second
)

// mongoFlags name a collection.
type mongoFlags struct{ uri, db, collection string }

func addMongoFlags(cmd *cobra.Command) *mongoFlags {
	f := new(mongoFlags)
	// The variable is not the flag's default, which --help would print.
	cmd.Flags().StringVar(&f.uri, "uri", "", "MongoDB connection `URI` (default $"+uriEnv+")")
	cmd.Flags().StringVar(&f.db, "db", "", "database `NAME`")
	cmd.Flags().StringVar(&f.collection, "collection", "", "collection `NAME`")
	return f
}

// withCollection connects and calls use, if the collection exists.
func (f *mongoFlags) withCollection(ctx context.Context, use func(*mongo.Collection) error) error {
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
		_ = client.Disconnect(ctx) // nothing was written
	}()
	db := client.Database(f.db)
	names, err := db.ListCollectionNames(ctx, bson.M{"name": f.collection}, options.ListCollections().SetAuthorizedCollections(true))
	if err != nil {
		return fmt.Errorf("reading from MongoDB: %w", err)
	}
	if len(names) == 0 {
		return fmt.Errorf("database %q has no collection %q", f.db, f.collection)
	}
	return use(db.Collection(f.collection))
}

func (f *mongoFlags) clientOptions() (*options.ClientOptions, error) {
	uri := f.uri
	if uri == "" {
		uri = os.Getenv(uriEnv)
	}
	if uri == "" || f.db == "" || f.collection == "" {
		return nil, usagef("give --uri (or set %s), --db and --collection", uriEnv)
	}
	// Given a password that is not percent-encoded, the driver takes pieces of it
	// for a host or an option, and quotes them in its errors.
	_, err := url.PathUnescape(uri)
	if m := userInfo.FindStringSubmatch(uri); err != nil || m != nil && unencodedPassword.MatchString(m[1]) {
		return nil, usageError{errors.New("the URI's user name, password and options must be percent-encoded: write @ as %40, : as %3A, / as %2F, ? as %3F and % as %25")}
	}
	opts := options.Client().SetServerSelectionTimeout(connectTimeout).ApplyURI(uri)
	if err := opts.Validate(); err != nil {
		return nil, usageError{err}
	}
	return opts, nil
}

var (
	userInfo          = regexp.MustCompile(`(?s)^(?:.*?://)?(.*)@`)
	unencodedPassword = regexp.MustCompile(`(?s):.*[:@/?]|[@/?].*:`)
	secretOption      = regexp.MustCompile(`(?i)(?:password=|AWS_SESSION_TOKEN:)([^&,]+)`)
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
