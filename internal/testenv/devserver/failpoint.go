package devserver

import "context"

// StartMongodWithFailPoints is StartMongod for a server that takes the command
// configureFailPoint, by which a test can make it return any error.
func StartMongodWithFailPoints(ctx context.Context) (*Process, error) {
	return MongodWith("--setParameter", "enableTestCommands=1")(ctx)
}

// MongodWith returns a StartMongod that gives the server more flags.
func MongodWith(flags ...string) func(context.Context) (*Process, error) {
	return func(ctx context.Context) (*Process, error) { return startReplicaSet(ctx, "rs", flags...) }
}
