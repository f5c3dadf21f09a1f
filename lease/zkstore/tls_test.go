package zkstore

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

// The server is a real ZooKeeper, behind a listener that ends the TLS.
func TestTLSChecksTheListedName(t *testing.T) {
	addr, path := servertest.ZooKeeperPath(t)
	issuer := httptest.NewTLSServer(nil) // for its certificate, which names example.com
	issuer.Close()
	l, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: issuer.TLS.Certificates})
	require.NoError(t, err)
	defer l.Close()
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			if server, err := net.Dial("tcp", addr); err == nil {
				go func() { _, _ = io.Copy(server, client); server.Close() }()
				go func() { _, _ = io.Copy(client, server); client.Close() }()
			}
		}
	}()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(issuer.Certificate())
	_, port, _ := net.SplitHostPort(l.Addr().String())
	for host, valid := range map[string]bool{"example.com": true, "other.test": false} {
		conn, err := connect([]string{host + ":" + port}, 10*time.Second, hosts{host: {"127.0.0.1"}}.lookup, config)
		require.NoError(t, err)
		_, err = New(conn, path).Now(t.Context())
		require.Equal(t, valid, err == nil, "%s: %v", host, err)
		conn.Close()
	}
	conn, err := ConnectTLS([]string{l.Addr().String()}, 10*time.Second, config)
	require.NoError(t, err)
	defer conn.Close()
	_, err = New(conn, path).Now(t.Context())
	require.NoError(t, err)
}
