// Package devserver gives tests and examples real servers on loopback.
package devserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/objectid/objectid/internal/clock"
)

// ErrUnavailable is matched when there is no way to get a server, as opposed to
// one that was found and failed.
var ErrUnavailable = errors.New("server not available")

const startTimeout = 2 * time.Minute

// A program says how to run one kind of server.
type program struct {
	// setUp fills the server's empty folder and returns its command line.
	setUp func(dir, port string) ([]string, error)
	// ready reports whether the server takes clients yet.
	ready func(*Process) bool
	// adjust, if it is set, changes the command before it starts.
	adjust func(*exec.Cmd)
	// quit, if it is set, is the signal with which Stop first asks the server to exit.
	quit os.Signal
}

// A Process is a server with a port and a folder of its own.
type Process struct {
	Addr string // 127.0.0.1:port

	program program
	dir     string
	argv    []string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// startProcess runs prog and waits until it is ready.
func startProcess(ctx context.Context, prog program) (*Process, error) {
	var err error
	// Another program can take the port before the server binds it.
	for range 3 {
		p := &Process{program: prog}
		if err = p.prepareAnywhere(); err == nil {
			if err = p.Start(ctx); err == nil {
				return p, nil
			}
		}
		if err = errors.Join(err, p.Stop()); ctx.Err() != nil {
			break
		}
	}
	return nil, err
}

// freePorts returns n different ports of loopback that were free a moment ago.
func freePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer l.Close()
		ports[i] = strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func loopback(port string) string { return "127.0.0.1:" + port }

// prepareAnywhere prepares p to listen on any free port.
func (p *Process) prepareAnywhere() error {
	ports, err := freePorts(1)
	if err != nil {
		return err
	}
	return p.prepare(ports[0])
}

// prepare makes p's folder and its command line.
func (p *Process) prepare(port string) (err error) {
	p.Addr = loopback(port)
	if p.dir, err = os.MkdirTemp("", "objectid-server-"); err != nil {
		return err
	}
	p.argv, err = p.program.setUp(p.dir, port)
	return err
}

// Start starts p, again after [Process.Kill], and waits until it is ready.
func (p *Process) Start(ctx context.Context) error {
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Dir = log, log, p.dir
	dieWithParent(cmd)
	if p.program.adjust != nil {
		p.program.adjust(cmd)
	}

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// To dieWithParent, the parent is the thread that starts the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // the log says why
	}()
	if err := <-started; err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited

	err = poll(ctx, func(context.Context) (bool, error) {
		select {
		case <-exited:
			return false, errors.New(cmd.ProcessState.String())
		default:
			return p.program.ready(p), nil
		}
	})
	if err != nil {
		output := p.output()
		return fmt.Errorf("starting %s: %w; its output ends:\n%s", p.argv[0], err, output[max(0, len(output)-2000):])
	}
	return nil
}

// Kill ends p as a crash would, and keeps its data.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // fails only if it has exited
		<-p.exited
	}
}

// Stop ends p and removes its data.
func (p *Process) Stop() error {
	if p.cmd != nil && p.program.quit != nil && p.cmd.Process.Signal(p.program.quit) == nil {
		select {
		case <-p.exited:
		case <-time.After(10 * time.Second):
		}
	}
	p.Kill()
	return os.RemoveAll(p.dir)
}

func (p *Process) output() string {
	b, _ := os.ReadFile(filepath.Join(p.dir, "log"))
	return string(b)
}

// logs returns a test of whether a server's output holds text.
func logs(text string) func(*Process) bool {
	return func(p *Process) bool { return strings.Contains(p.output(), text) }
}

// poll calls done until it returns true or an error, for up to startTimeout.
func poll(ctx context.Context, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if ok, err := done(ctx); ok || err != nil {
			return err
		}
		if err := clock.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
