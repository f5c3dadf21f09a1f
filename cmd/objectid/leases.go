package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/cobra"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/internal/clock"
	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/mongostore"
	"github.com/objectid/objectid/lease/zkstore"
)

// zkAuthEnv holds the login for ZooKeeper. As a flag, it would show in the list of processes.
const zkAuthEnv = "ZOOKEEPER_AUTH"

func leasesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "leases",
		Short: "List the holders of leased machine IDs",
		Long: `List the holders of leased machine IDs, in MongoDB or ZooKeeper.

It only reads. A slot is held, released or expired, judged by this host's clock.
Skew is the holder's clock minus the store's. A record that cannot be read is
reported, the rest are still shown, and the exit status is 1.

To log in to ZooKeeper, set ` + zkAuthEnv + ` to USER:PASSWORD.`,
		Example: `  objectid leases --uri mongodb://localhost --db fleet --collection leases
  objectid leases --zk localhost:2181 --path /objectid/leases --json`,
		Args: cobra.NoArgs,
	}
	server, zone := addMongoFlags(cmd), addZone(cmd)
	ensemble := cmd.Flags().StringSlice("zk", nil, "ZooKeeper `HOST:PORT`, or several with commas")
	path := cmd.Flags().String("path", "", "ZooKeeper `PATH` of the leases")
	asJSON := addJSON(cmd)
	cmd.MarkFlagsOneRequired("collection", "zk")
	cmd.MarkFlagsRequiredTogether("zk", "path")
	for _, name := range []string{"uri", "db", "collection"} {
		cmd.MarkFlagsMutuallyExclusive("zk", name)
	}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
		defer cancel()
		list := func(store lease.Store) error {
			records, err := store.List(ctx)
			if len(records) > 0 {
				return errors.Join(printLeases(cmd.OutOrStdout(), records, zone.Location, *asJSON), err)
			}
			if err == nil {
				warn(cmd, "no leases there")
			}
			return err
		}
		if !cmd.Flags().Changed("zk") {
			return server.withCollection(ctx, func(coll *mongo.Collection) error { return list(mongostore.New(coll)) })
		}
		if !strings.HasPrefix(*path, "/") {
			return usagef("--path %q: want an absolute path, like /objectid/leases", *path)
		}
		return withZooKeeper(ctx, *ensemble, func(conn *zk.Conn) error { return list(zkstore.New(conn, *path)) })
	}
	return cmd
}

// withZooKeeper connects, logs in if the environment has a login, and calls use.
func withZooKeeper(ctx context.Context, servers []string, use func(*zk.Conn) error) error {
	// A login that was read from a file may have kept its line ending.
	login := strings.TrimRight(os.Getenv(zkAuthEnv), "\r\n")
	if user, _, ok := strings.Cut(login, ":"); login != "" && (!ok || user == "") {
		return usagef("%s: want USER:PASSWORD", zkAuthEnv)
	}
	conn, err := zkstore.Connect(servers, connectTimeout)
	if err != nil {
		return fmt.Errorf("connecting to ZooKeeper: %w", err)
	}
	defer conn.Close()
	if err := awaitSession(ctx, conn); err != nil {
		return fmt.Errorf("ZooKeeper at %q timed out or cannot be reached: %w", strings.Join(servers, ","), err)
	}
	if login != "" {
		if err := conn.AddAuth("digest", []byte(login)); err != nil {
			return fmt.Errorf("logging in to ZooKeeper: %w", err)
		}
	}
	// The server takes any digest login, so a wrong password shows only as a missing right.
	if err = use(conn); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; set %s to the USER:PASSWORD of a user who may read it", err, zkAuthEnv)
	}
	return err
}

// sessionWait bounds the wait for a ZooKeeper server. It outlasts the election that
// follows a frozen leader.
var sessionWait = 20 * time.Second

// awaitSession waits until a server has taken conn. Until then, a call would fail
// at the first server that is down or in an election.
func awaitSession(ctx context.Context, conn *zk.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, sessionWait)
	defer cancel()
	for conn.State() != zk.StateHasSession {
		if err := clock.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

type leaseRow struct {
	Slot    uint32    `json:"slot"`
	State   string    `json:"state"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Expires time.Time `json:"expires"`
	Skew    float64   `json:"skewSeconds"`
	skew    time.Duration
}

func (r leaseRow) String() string {
	return fmt.Sprintf("%d\t%s\t%s\t%d\t%s\t%v", r.Slot, r.State, cell(r.Host), r.PID, r.Expires.Format(time.RFC3339), r.skew)
}

func printLeases(w io.Writer, records []lease.Record, loc *time.Location, asJSON bool) error {
	var rows []leaseRow
	for _, r := range records {
		state := "expired"
		if r.Released {
			state = "released"
		} else if r.Held(time.Now()) {
			state = "held"
		}
		rows = append(rows, leaseRow{r.Slot, state, r.Host, r.PID, r.End.In(loc), r.Skew.Seconds(), r.Skew})
	}
	return printTable(w, "SLOT\tSTATE\tHOST\tPID\tEXPIRES\tSKEW", rows, asJSON)
}
