package zkstore

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/devserver"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

var errNoSuchHost = errors.New("no such host")

// hosts stands in for DNS.
type hosts map[string][]string

func (h hosts) lookup(_ context.Context, host string) ([]string, error) {
	if h[host] == nil {
		return nil, errNoSuchHost
	}
	return h[host], nil
}

func TestConnectRefusesWhatCannotWork(t *testing.T) {
	known := hosts{"zk": {"127.0.0.1"}}.lookup
	for _, server := range []string{"", " ", "zk:", ":1", "zk:0", "zk:65536", "zk:1,zk:2", "zk:1/chroot", "tcp://zk:1"} {
		_, err := connect([]string{server}, 10*time.Second, known, nil)
		require.ErrorContains(t, err, "want host:port", "%q", server)
	}
	for _, timeout := range []time.Duration{-time.Second, 0, 10, 25 * 24 * time.Hour} {
		_, err := connect([]string{"zk:1"}, timeout, known, nil)
		require.ErrorContains(t, err, "session time-out")
	}
	_, err := connect(nil, 10*time.Second, known, nil)
	require.ErrorContains(t, err, "empty")
	_, err = connect([]string{"a:1", "b:1"}, 10*time.Second, known, nil)
	require.ErrorIs(t, err, errNoSuchHost)
}

func TestEachRoundTriesEveryAddressThatTheNamesThenHave(t *testing.T) {
	dns := hosts{"a": {"a1", "a2"}, "b": {"b1"}}
	e := &ensemble{lookup: func(ctx context.Context, host string) ([]string, error) { return dns.lookup(ctx, host) }}
	require.NoError(t, e.Init([]string{"a:1", "b:2", "c:3"}))
	requireRound := func(wantPause bool, want ...string) {
		t.Helper()
		last := e.current
		var got []string
		for i := range want {
			addr, pause := e.Next()
			require.Equal(t, wantPause && i == 0, pause)
			got = append(got, addr)
		}
		require.ElementsMatch(t, want, got)
		require.NotContains(t, got[:len(got)-1], last, "the server that failed goes last")
	}
	requireRound(false, "a1:1", "a2:1", "b1:2")

	dns = hosts{"a": {"a3"}, "c": {"c1"}} // b keeps its address
	for range 20 {
		requireRound(true, "a3:1", "b1:2", "c1:3")
	}
	e.hangUp = time.NewTimer(time.Hour)
	e.Connected()
	requireRound(false, "a3:1", "b1:2", "c1:3")
}

func TestALoneServerIsNotRedialledWithoutAPause(t *testing.T) {
	e := &ensemble{lookup: hosts{"a": {"a1"}}.lookup, hangUp: time.NewTimer(time.Hour)}
	require.NoError(t, e.Init([]string{"a:1"}))
	_, pause := e.Next()
	require.False(t, pause)
	e.Connected()
	_, pause = e.Next()
	require.True(t, pause)
}

func TestAHandshakeThatIsNotAnsweredIsGivenUp(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	const sessionTimeout = 2 * time.Second
	conn, err := Connect([]string{l.Addr().String()}, sessionTimeout)
	require.NoError(t, err)
	defer conn.Close()

	frozen, err := l.Accept()
	require.NoError(t, err)
	defer frozen.Close()
	// A client from zk.Connect would wait for over 13 seconds.
	require.NoError(t, frozen.SetDeadline(time.Now().Add(4*sessionTimeout)))
	_, err = io.ReadAll(frozen)
	require.NoError(t, err, "the client hangs up")
}

func TestAConnectionOutlivesTheLimitOnItsHandshake(t *testing.T) {
	t.Parallel()
	server := servertest.Private(t, devserver.StartZooKeeper)
	var lookups atomic.Int32
	const sessionTimeout = 8 * time.Second
	conn, err := connect([]string{server.Addr}, sessionTimeout, func(_ context.Context, host string) ([]string, error) {
		lookups.Add(1)
		return []string{host}, nil
	}, nil)
	require.NoError(t, err)
	defer conn.Close()
	awaitSession(t, conn)
	before := lookups.Load()
	time.Sleep(sessionTimeout / 3)
	require.Equal(t, before, lookups.Load(), "a new connection would begin with a lookup")
}

func TestAServerIsFoundAtItsNewAddress(t *testing.T) {
	t.Parallel()
	server := servertest.Private(t, devserver.StartZooKeeper)
	ip, port, err := net.SplitHostPort(server.Addr)
	require.NoError(t, err)
	// At the old address, something else takes connections and drops them.
	const oldIP = "127.0.0.2"
	old, err := net.Listen("tcp", net.JoinHostPort(oldIP, port))
	if err != nil {
		t.Skip("needs a second loopback address:", err)
	}
	defer old.Close()

	var dns atomic.Pointer[hosts]
	dns.Store(&hosts{"zk": {oldIP}})
	conn, err := connect([]string{"zk:" + port}, 10*time.Second, func(ctx context.Context, host string) ([]string, error) {
		return dns.Load().lookup(ctx, host)
	}, nil)
	require.NoError(t, err)
	defer conn.Close()
	first, err := old.Accept()
	require.NoError(t, err)
	dns.Store(&hosts{"zk": {ip}})
	require.NoError(t, first.Close())

	awaitSession(t, conn)
	require.Equal(t, server.Addr, conn.Server())
}

func awaitSession(t *testing.T, conn *zk.Conn) {
	t.Helper()
	require.Eventually(t, func() bool { return conn.State() == zk.StateHasSession }, 40*time.Second, 10*time.Millisecond)
}
