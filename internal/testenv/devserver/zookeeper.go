package devserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const zooKeeperJar = "/usr/share/java/zookeeper.jar"

// ZooKeeper returns the server at ZOOKEEPER_ADDR, else one from Debian's package.
func ZooKeeper(ctx context.Context) (*Server, error) {
	return givenOrStarted(ctx, "ZOOKEEPER_ADDR", StartZooKeeper)
}

// StartZooKeeper starts a standalone server from Debian's package.
func StartZooKeeper(ctx context.Context) (*Process, error) {
	java, err := findZooKeeper()
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, zooKeeperProgram(java, "ZooKeeperServerMain", 1, "tickTime=500\n"))
}

// StartZooKeeperQuorum starts an ensemble of three, with the timing of the sample
// configuration that comes with ZooKeeper.
func StartZooKeeperQuorum(ctx context.Context) (*Quorum, error) {
	java, err := findZooKeeper()
	if err != nil {
		return nil, err
	}
	return startQuorum(ctx, quorumPlan{role: zooKeeperRole, member: func(i int, all []memberPorts) program {
		config := "tickTime=2000\ninitLimit=10\nsyncLimit=5\n"
		for j, ports := range all {
			config += fmt.Sprintf("server.%d=%s:%s\n", j+1, loopback(ports.peer), ports.election)
		}
		return zooKeeperProgram(java, "quorum.QuorumPeerMain", i+1, config)
	}})
}

// findZooKeeper returns the path of java, if ZooKeeper is installed too.
func findZooKeeper() (java string, err error) {
	if java, err = exec.LookPath("java"); err == nil {
		_, err = os.Stat(zooKeeperJar)
	}
	if err != nil {
		return "", fmt.Errorf("%w: install Debian's zookeeper package: %w", ErrUnavailable, err)
	}
	return java, nil
}

// zooKeeperProgram runs class as the server numbered id, with config added to the
// settings that all our servers share.
func zooKeeperProgram(java, class string, id int, config string) program {
	return program{
		setUp: func(dir, port string) ([]string, error) {
			config := config + "dataDir=./data\nclientPortAddress=127.0.0.1\nclientPort=" + port +
				"\nadmin.enableServer=false\nmaxClientCnxns=0\n"
			argv := []string{
				java, "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dzookeeper.jmx.log4j.disable=true",
				"-cp", zooKeeperJar, "org.apache.zookeeper.server." + class, "zoo.cfg",
			}
			return argv, errors.Join(
				os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(config), 0o600),
				os.Mkdir(filepath.Join(dir, "data"), 0o700),
				os.WriteFile(filepath.Join(dir, "data", "myid"), []byte(strconv.Itoa(id)), 0o600))
		},
		ready: func(p *Process) bool { return zooKeeperRole(context.Background(), p) != notServing },
	}
}

func zooKeeperRole(ctx context.Context, p *Process) role {
	dialer := net.Dialer{Timeout: askTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", p.Addr)
	if err != nil {
		return notServing
	}
	defer conn.Close()
	// Any failure leaves the reply empty.
	_ = conn.SetDeadline(time.Now().Add(askTimeout))
	_, _ = io.WriteString(conn, "srvr")
	reply, _ := io.ReadAll(conn)
	switch text := string(reply); {
	case strings.Contains(text, "Mode: leader"), strings.Contains(text, "Mode: standalone"):
		return leader
	case strings.Contains(text, "Mode: follower"):
		return follower
	}
	return notServing
}
