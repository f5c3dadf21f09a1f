package zkstore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	lookupTimeout = 2 * time.Second

	minSessionTimeout = time.Second
	maxSessionTimeout = math.MaxInt32 * time.Millisecond // the most that the protocol holds
)

// Connect returns a client of the ensemble that recovers from the loss of a server.
// Each server is a host:port, or a host whose port is 2181. It differs from
// [zk.Connect] in three ways:
//
//   - A server that accepts a connection but does not answer, as a frozen one does,
//     is given up after a quarter of sessionTimeout, instead of nearly seven times it.
//   - Names are resolved again whenever the client looks for a server, so servers may
//     change their addresses. Connect fails only if none of the names resolves.
//   - It logs nothing. Failures are returned by the calls that they affect.
//
// The client leaves a server that falls silent after two thirds of sessionTimeout, so
// that should be no more than a third of the leases' TTL: 10 seconds for the default.
//
// Connect does not wait for a connection. The caller closes the client, after the
// leases that use it.
func Connect(servers []string, sessionTimeout time.Duration) (*zk.Conn, error) {
	return connect(servers, sessionTimeout, net.DefaultResolver.LookupHost, nil)
}

// ConnectTLS is [Connect] for servers that take TLS. Unless config has a ServerName, each
// server's certificate must be for the host under which it is listed. A nil config means
// the defaults.
func ConnectTLS(servers []string, sessionTimeout time.Duration, config *tls.Config) (*zk.Conn, error) {
	return connect(servers, sessionTimeout, net.DefaultResolver.LookupHost, cmp.Or(config, new(tls.Config)))
}

type lookupFunc func(ctx context.Context, host string) ([]string, error)

func connect(servers []string, sessionTimeout time.Duration, lookup lookupFunc, secure *tls.Config) (*zk.Conn, error) {
	if sessionTimeout < minSessionTimeout || sessionTimeout > maxSessionTimeout {
		return nil, fmt.Errorf("zkstore: the session time-out is %v; want from %v to 24 days", sessionTimeout, minSessionTimeout)
	}
	// A list that was split at its commas may have kept the spaces after them.
	servers = slices.Clone(servers)
	for i := range servers {
		servers[i] = strings.TrimSpace(servers[i])
	}
	e := &ensemble{lookup: lookup, secure: secure, handshakeTimeout: sessionTimeout / 4}
	conn, _, err := zk.Connect(servers, sessionTimeout,
		zk.WithHostProvider(e), zk.WithDialer(e.dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, fmt.Errorf("zkstore: %w", err)
	}
	return conn, nil
}

// An ensemble chooses and dials the servers for one client, as its [zk.HostProvider]
// and its [zk.Dialer]. It tries them in rounds, each of which resolves the names anew.
//
// It needs no lock: after Init, the client calls it from one goroutine.
type ensemble struct {
	lookup           lookupFunc
	secure           *tls.Config // nil for plain TCP
	handshakeTimeout time.Duration
	servers          []server

	round   []string    // the addresses that this round has yet to try
	current string      // the address that was tried last
	failing bool        // whether a round has begun since the last connection
	hangUp  *time.Timer // closes the latest connection, unless its handshake succeeds
}

// A server is one entry of the list given to Connect. Its host may have many addresses.
type server struct {
	host, port string
	ips        []string // from the latest lookup that succeeded
}

// Init checks the list, and resolves its names for the first round.
func (e *ensemble) Init(servers []string) error {
	for _, s := range servers {
		host, port, err := net.SplitHostPort(s)
		if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" {
			return fmt.Errorf("server %q: want host:port", s)
		}
		e.servers = append(e.servers, server{host: host, port: port})
	}
	if err := e.beginRound(); len(e.round) == 0 {
		return fmt.Errorf("no server's name resolves: %w", err)
	}
	return nil
}

// Len returns the number of servers that were listed.
func (e *ensemble) Len() int { return len(e.servers) }

// Next returns the address to try. If pause is true, the client first fails the calls
// that are waiting, and sleeps for a second.
func (e *ensemble) Next() (addr string, pause bool) {
	if len(e.round) == 0 {
		pause = e.failing
		_ = e.beginRound() // a name that fails keeps the addresses that it had
	}
	addr, e.round = e.round[0], e.round[1:]
	pause = pause || addr == e.current
	e.current = addr
	return addr, pause
}

// Connected is called when the handshake with the current server has succeeded.
func (e *ensemble) Connected() {
	e.hangUp.Stop()
	e.round, e.failing = nil, false
}

// beginRound resolves every name, and returns the errors of those that failed.
func (e *ensemble) beginRound() error {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	errs := make([]error, len(e.servers))
	var lookups sync.WaitGroup
	for i := range e.servers {
		lookups.Go(func() {
			var ips []string
			if ips, errs[i] = e.lookup(ctx, e.servers[i].host); len(ips) > 0 {
				e.servers[i].ips = ips
			}
		})
	}
	lookups.Wait()

	e.round, e.failing = nil, true
	for _, s := range e.servers {
		for _, ip := range s.ips {
			e.round = append(e.round, net.JoinHostPort(ip, s.port))
		}
	}
	// A random order spreads a fleet over the servers. The one that has just failed goes last.
	rand.Shuffle(len(e.round), func(i, j int) { e.round[i], e.round[j] = e.round[j], e.round[i] })
	if i := slices.Index(e.round, e.current); i >= 0 {
		e.round = append(slices.Delete(e.round, i, i+1), e.current)
	}
	return errors.Join(errs...)
}

// dial returns a connection that is closed unless Connected is called in time.
func (e *ensemble) dial(network, addr string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout(network, addr, timeout)
	if err != nil {
		return nil, err
	}
	e.hangUp = time.AfterFunc(e.handshakeTimeout, func() { _ = conn.Close() })
	if e.secure == nil {
		return conn, nil
	}
	config := e.secure.Clone()
	ip, port, _ := net.SplitHostPort(addr) // Next made it
	for _, s := range e.servers {
		if config.ServerName == "" && s.port == port && slices.Contains(s.ips, ip) {
			config.ServerName = s.host
		}
	}
	return tls.Client(conn, config), nil
}
