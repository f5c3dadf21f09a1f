package devserver

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
)

// Etcd returns the server at ETCD_ADDR, else one started from etcd on PATH.
func Etcd(ctx context.Context) (*Server, error) {
	return givenOrStarted(ctx, "ETCD_ADDR", StartEtcd)
}

// StartEtcd starts a cluster of one from etcd on PATH.
func StartEtcd(ctx context.Context) (*Process, error) {
	path, err := findEtcd()
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, etcdProgram(func(_, port string) ([]string, error) {
		peer, err := freePorts(1)
		if err != nil {
			return nil, err
		}
		return etcdCommand(path, 0, []memberPorts{{client: port, peer: peer[0]}}), nil
	}))
}

// StartEtcdQuorum starts a cluster of three, with etcd's default timing.
func StartEtcdQuorum(ctx context.Context) (*Quorum, error) {
	path, err := findEtcd()
	if err != nil {
		return nil, err
	}
	return startQuorum(ctx, quorumPlan{role: etcdRole, member: func(i int, all []memberPorts) program {
		return etcdProgram(func(_, _ string) ([]string, error) { return etcdCommand(path, i, all), nil })
	}})
}

func findEtcd() (string, error) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		return "", fmt.Errorf("%w: install Debian's etcd-server package: %w", ErrUnavailable, err)
	}
	return path, nil
}

func etcdProgram(setUp func(dir, port string) ([]string, error)) program {
	return program{
		setUp: setUp,
		ready: logs("ready to serve client requests"),
		// etcd also takes its settings from variables, which may be meant for another server.
		adjust: func(cmd *exec.Cmd) {
			cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
				return strings.HasPrefix(v, "ETCD_") && !strings.HasPrefix(v, "ETCD_UNSUPPORTED_ARCH=")
			})
		},
	}
}

// etcdCommand returns the command line of member i of all.
func etcdCommand(path string, i int, all []memberPorts) []string {
	var cluster []string
	for _, ports := range all {
		cluster = append(cluster, ports.peer+"=http://"+loopback(ports.peer))
	}
	client, peer := "http://"+loopback(all[i].client), "http://"+loopback(all[i].peer)
	return []string{
		path, "--name", all[i].peer, "--data-dir", "data", "--initial-cluster", strings.Join(cluster, ","),
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
	}
}

// etcdRole reads p's metrics, which needs no client library.
func etcdRole(ctx context.Context, p *Process) role {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.Addr+"/metrics", nil)
	if err != nil {
		return notServing
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return notServing
	}
	defer resp.Body.Close()
	metrics, _ := io.ReadAll(resp.Body) // a reply that is cut short lacks the lines
	switch {
	case strings.Contains(string(metrics), "\netcd_server_is_leader 1\n"):
		return leader
	case strings.Contains(string(metrics), "\netcd_server_has_leader 1\n"):
		return follower
	}
	return notServing
}
