package main

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	sample     = "65f1a2b3c4d5e6f708192a3b"
	sampleLine = sample + "  2024-03-13T12:57:23Z  machine 12899814  process 63240  counter 1649211\n"
)

type result struct {
	status         int
	stdout, stderr string
}

func command(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := run(args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// output returns what a command prints, which must succeed without remark.
func output(t *testing.T, args ...string) string {
	t.Helper()
	r := command("", args...)
	require.Equal(t, result{stdout: r.stdout}, r, "%q", args)
	return r.stdout
}

func requireRefused(t *testing.T, status int, cause string, args ...string) {
	t.Helper()
	r := command("", args...)
	require.Equal(t, result{status: status, stderr: r.stderr}, r, "%q", args)
	require.Contains(t, r.stderr, cause, "%q", args)
}

func TestHelpVersionAndCompletions(t *testing.T) {
	for _, name := range []string{"", "new", "inspect", "range", "split", "check", "timeline", "opaque", "opaque keygen", "opaque encode", "opaque decode", "leases", "jobs"} {
		require.Contains(t, output(t, strings.Fields(name+" --help")...), "Examples:\n  objectid")
	}
	require.Regexp(t, `^objectid version \S+\n$`, output(t, "--version"))
	require.Contains(t, output(t, "completion", "bash"), "__start_objectid")
	require.Contains(t, command("", "__complete", "new", "--format", "").stdout, "base62\n")
}

func TestBadUsage(t *testing.T) {
	t.Setenv(uriEnv, "")
	for args, cause := range map[string]string{
		"inspct":                            "Did you mean",
		"--nope":                            "unknown flag",
		"new extra":                         "unknown command",
		"new -n -1":                         "0 or more",
		"new --kind v9":                     "want one of",
		"new --at 1960-01-01":               "out of range",
		"new --at=":                         "want a time",
		"new --at 2024-03-01 --kind secure": "does not go with",
		"inspect --tz Mars/Olympus":         "unknown time zone",
		"new --at 1969-12-31 --tz America/New_York": "out of range",
		"new --tz=": "unknown time zone",
		"range --last 1d --field __proto__ --format shell": "match everything",
		"split --collection c":                             `"parts" not set`,
		"split -n 0":                                       "1 or more",
		"check --uri mongodb://127.0.0.1:1 --collection c": "give --db",
		"range":                   "at least one",
		"range --from=":           "want a time",
		"range --from 03/01/2024": "ambiguous",
		"range --from 2024-03-02 --to 2024-03-01": "reversed",
		"range --from 2024-03-01 --to 2024-03-01": "use --day",
		"range --to 1960-01-01":                   "outside 1970",
		"range --day 2024-03-01 --last 1d":        "none of the others",
		"range --last -1d":                        "above zero",
		"range --last 7":                          "above zero",
		"range --last 99999999d":                  "above zero",
		"range --last 1d --field $where":          "does not start with $",
		"timeline --db d --collection c":          "give --uri",
		"timeline --by hour --last 500d":          "more than 10,000 periods",
	} {
		requireRefused(t, 2, cause, strings.Fields(args)...)
	}
	t.Setenv("OBJECTID_MACHINE_ID", "web-1")
	requireRefused(t, 2, "OBJECTID_MACHINE_ID")
}

func TestALongValueIsCutShort(t *testing.T) {
	for _, long := range []string{strings.Repeat("x", 100_000), strings.Repeat(`é "`, 30_000)} {
		for _, args := range []string{"range --from", "range --last", "new --tz", "new --kind", "new -n", "split --filter", "range"} {
			r := command("", append(strings.Fields(args), long)...)
			require.Equal(t, 2, r.status)
			require.Less(t, len(r.stderr), 600, args)
			require.Contains(t, r.stderr, "...")
		}
	}
}

func TestAClosedPipeEndsItQuietly(t *testing.T) {
	if servertest.IsChild() {
		os.Args = []string{"objectid", "new", "-n", "1000000000000"}
		main()
	}
	var stderr strings.Builder
	cmd := servertest.Child(t, t.Name())
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Len(t, line, 25)
	require.NoError(t, stdout.Close())
	require.NoError(t, cmd.Wait())
	require.Empty(t, stderr.String())
}

func TestAFailedWriteIsAFailure(t *testing.T) {
	_, full := io.Pipe()
	require.NoError(t, full.Close())
	for _, args := range []string{"--help", "new --help", "help new", "--version", "completion bash", "new", "inspect " + sample} {
		var stderr strings.Builder
		require.Equal(t, 1, run(strings.Fields(args), nil, full, &stderr), args)
		require.Contains(t, stderr.String(), io.ErrClosedPipe.Error())
	}
}

// collectionWith returns a collection with a document made at each time.
func collectionWith(t *testing.T, times ...string) *mongo.Collection {
	t.Helper()
	coll := servertest.Database(t).Collection("c")
	docs := []bson.M{{"_id": sample}, {"_id": 7}}
	for _, s := range times {
		at, err := time.Parse(time.RFC3339, s)
		require.NoError(t, err)
		id, err := objectid.NewAt(at)
		require.NoError(t, err)
		docs = append(docs, bson.M{"_id": id})
	}
	_, err := coll.InsertMany(t.Context(), docs)
	require.NoError(t, err)
	return coll
}

// on runs a command on coll.
func on(t *testing.T, coll *mongo.Collection, args string) result {
	t.Helper()
	return command("", append(strings.Fields(args), "--uri", servertest.MongoURI(t), "--db", coll.Database().Name(), "--collection", coll.Name())...)
}

func insertIDs(t *testing.T, coll *mongo.Collection, ids ...any) {
	t.Helper()
	var docs []bson.M
	for _, id := range ids {
		docs = append(docs, bson.M{"_id": id})
	}
	_, err := coll.InsertMany(t.Context(), docs)
	require.NoError(t, err)
}
