package servertest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Proxy stands between a test's client and its server, and breaks the network
// on request.
type Proxy struct {
	Addr string

	cut    atomic.Bool
	marker atomic.Pointer[[]byte]
	lost   atomic.Int64

	mu    sync.Mutex // guards conns
	conns []net.Conn
}

// NewProxy returns a proxy on loopback to the server at addr.
func NewProxy(tb testing.TB, addr string) *Proxy {
	tb.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	p := &Proxy{Addr: l.Addr().String()}
	var accepting, piping sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", addr)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			p.relay(&piping, client, server)
		}
	})
	tb.Cleanup(func() {
		_ = l.Close()
		accepting.Wait()
		p.closeAll()
		piping.Wait()
	})
	return p
}

func (p *Proxy) relay(wg *sync.WaitGroup, client, server net.Conn) {
	var doomed atomic.Bool
	wg.Go(func() {
		p.pipe(server, client, func(request []byte) bool {
			if marker := p.marker.Load(); marker != nil && bytes.Contains(request, *marker) {
				doomed.Store(true)
			}
			return true
		})
	})
	wg.Go(func() {
		p.pipe(client, server, func([]byte) bool {
			if doomed.Load() {
				p.lost.Add(1)
				return false
			}
			return true
		})
	})
}

// pipe copies until either side closes or pass says no.
func (p *Proxy) pipe(dst, src net.Conn, pass func([]byte) bool) {
	defer dst.Close()
	defer src.Close()
	buf := make([]byte, 64<<10)
	for {
		n, err := src.Read(buf)
		if err != nil || !pass(buf[:n]) {
			return
		}
		if p.cut.Load() {
			continue
		}
		if _, err := dst.Write(buf[:n]); err != nil {
			return
		}
	}
}

// Partition drops all traffic in silence, until Heal.
func (p *Proxy) Partition() { p.cut.Store(true) }

// LoseReplies lets each request that holds marker reach the server, then closes
// its connection in place of the reply, until Heal.
func (p *Proxy) LoseReplies(marker string) {
	b := []byte(marker)
	p.marker.Store(&b)
}

// Lost returns how many replies have been lost.
func (p *Proxy) Lost() int64 { return p.lost.Load() }

// Heal ends every fault.
func (p *Proxy) Heal() {
	p.marker.Store(nil)
	if p.cut.Swap(false) {
		p.closeAll() // they are missing bytes
	}
}

func (p *Proxy) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}
