//go:build slow && unix

package job_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/objectid/objectid/byid/job"
	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// A recipe is a program that is built from the manual's own text, with a server of its own.
type recipe struct {
	t       *testing.T
	command func(uri, db string) *exec.Cmd
	uri     string // the program's, which names it to fail points
	dir     string
	client  *mongo.Client
	orders  *mongo.Collection
	input   string
	env     []string
}

func newRecipe(t *testing.T, text string) *recipe {
	t.Parallel()
	server := servertest.Private(t, devserver.StartMongodWithFailPoints)
	client := servertest.Connect(t, devserver.MongoURI(server.Addr))
	return &recipe{
		t: t, command: servertest.FindSnippet(t, "go", text).Build(t), uri: "mongodb://" + server.Addr + "/?replicaSet=rs&appName=recipe",
		dir: t.TempDir(), client: client, orders: client.Database("shop").Collection("orders"),
	}
}

// A replica is a running recipe.
type replica struct {
	*exec.Cmd
	wait func() error

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *replica) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *replica) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (r *recipe) start() *replica {
	p := &replica{Cmd: r.command(r.uri, r.orders.Database().Name())}
	p.Env = append(p.Env, r.env...)
	p.Dir, p.Stdin, p.Stdout, p.Stderr = r.dir, strings.NewReader(r.input), p, p
	require.NoError(r.t, p.Start())
	p.wait = sync.OnceValue(func() error {
		if err := p.Wait(); err != nil {
			return fmt.Errorf("%w: %s", err, p.printed())
		}
		return nil
	})
	r.t.Cleanup(func() { _ = p.wait() }) // One that still runs is killed as the test ends.
	return p
}

func (r *recipe) run() error { return r.start().wait() }

func (r *recipe) startThree() []*replica { return []*replica{r.start(), r.start(), r.start()} }

// slow delays each of the program's commands with the given name, until the function that it returns is called.
func (r *recipe) slow(command string) (undo func()) {
	servertest.FailPoint(r.t, r.client, "alwaysOn", bson.M{"failCommands": bson.A{command}, "appName": "recipe", "blockConnection": true, "blockTimeMS": 500})
	return func() { servertest.FailPoint(r.t, r.client, "off", bson.M{}) }
}

func (r *recipe) await(condition func() bool) {
	r.t.Helper()
	require.Eventually(r.t, condition, time.Minute, 10*time.Millisecond)
}

// killOwner kills the replica that owns the job, or the first if there is no job, and returns the others.
func (r *recipe) killOwner(replicas []*replica) []*replica {
	i := 0
	if count(r.t, stateOf(r.orders), bson.M{}) > 0 {
		owner := status(r.t, r.orders)
		require.Equal(r.t, job.Running, owner.State)
		i = slices.IndexFunc(replicas, func(p *replica) bool { return p.Process.Pid == owner.PID })
	}
	require.NoError(r.t, replicas[i].Process.Kill())
	require.ErrorContains(r.t, replicas[i].wait(), "killed")
	return slices.Delete(replicas, i, i+1)
}

// runOnThree starts three replicas, and kills the owner once it has begun, while they are slowed at
// the given command. It requires that the others succeed.
func (r *recipe) runOnThree(slowed string, begun func() bool) {
	undo := r.slow(slowed)
	replicas := r.startThree()
	r.await(begun)
	replicas = r.killOwner(replicas)
	undo()
	setClaim(r.t, r.orders, bson.M{"expires": time.Unix(0, 0)}) // as it would after the default TTL
	for _, p := range replicas {
		require.NoError(r.t, p.wait())
	}
}
