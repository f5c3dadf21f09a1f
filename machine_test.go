package objectid

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMachineFromEnvironment(t *testing.T) {
	for value, want := range map[string]uint32{
		"0": 0, "42": 42, "010": 10, "0x2A": 42, "0XFFFFFF": maxMachine, "16777215": maxMachine, " 7\r\n": 7, "": hostMachine(),
	} {
		t.Setenv(machineEnv, value)
		require.Equal(t, want, newGenerator(t).New().Machine(), "%q", value)
	}
	for _, value := range []string{"16777216", "0x1000000", "-1", "+1", "0x", "web-1", "1_000", "0b1", "2a", "1.0"} {
		t.Setenv(machineEnv, value)
		_, err := NewGenerator()
		require.ErrorContains(t, err, machineEnv+` is "`+value+`"`)
		require.EqualValues(t, 3, newGenerator(t, WithMachineID(3)).New().Machine(), "the option wins")
	}
}

func TestDefaultSurvivesABadEnvironment(t *testing.T) {
	if servertest.IsChild() {
		goroutines := runtime.NumGoroutine()
		New()
		require.Equal(t, newIdentity(currentSeed().machine, currentSeed().process), identityOf(New()))
		require.Equal(t, goroutines, runtime.NumGoroutine())
		return
	}
	out, err := servertest.Child(t, t.Name(), machineEnv+"=web-1").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, 1, strings.Count(string(out), "WARN"), "%s", out)
	require.Contains(t, string(out), machineEnv)
}

func TestNoTwoPIDsOnAHostShareAnIdentity(t *testing.T) {
	seen := map[identity]bool{}
	for pid := 4242; pid < 1<<22; pid += 1 << 16 { // up to the most that Linux allows
		machine := withHighPID(0xFEDCBA, pid)
		require.LessOrEqual(t, machine, uint32(maxMachine))
		seen[newIdentity(machine, processFromPID(pid, currentSeed()))] = true
	}
	require.Len(t, seen, 64)
}

func TestHostsWithoutAMACAreRandom(t *testing.T) {
	for _, interfaces := range [][]net.Interface{
		nil,
		{{Name: "lo", Flags: net.FlagLoopback, HardwareAddr: net.HardwareAddr{0, 0, 0, 0, 0, 1}}},
		{{Name: "tun0"}, {Name: "sit0", HardwareAddr: make(net.HardwareAddr, 6)}},
	} {
		require.Equal(t, currentSeed().machine, host{interfaces: interfaces, name: "web"}.machine())
	}
}

func TestClonesGetDifferentMachines(t *testing.T) {
	a := net.Interface{HardwareAddr: net.HardwareAddr{2, 0x42, 0xac, 0x11, 0, 2}}
	b := net.Interface{HardwareAddr: net.HardwareAddr{2, 0x42, 0xac, 0x11, 0, 3}}
	machines := map[uint32]bool{}
	for _, h := range []host{
		{[]net.Interface{a}, "web", "boot", "ns"},
		{[]net.Interface{b}, "web", "boot", "ns"},
		{[]net.Interface{a}, "web2", "boot", "ns"},
		{[]net.Interface{a}, "web", "boot2", "ns"},
		{[]net.Interface{a}, "web", "boot", "ns2"},
	} {
		require.LessOrEqual(t, h.machine(), uint32(maxMachine))
		machines[h.machine()] = true
	}
	require.Len(t, machines, 5)
	require.Equal(t, host{interfaces: []net.Interface{a, b}}.machine(), host{interfaces: []net.Interface{b, a}}.machine())
}

func TestReadHostFindsWhatTellsClonesApart(t *testing.T) {
	h := readHost()
	name, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, name, h.name)
	if runtime.GOOS == "linux" {
		require.Regexp(t, `^[0-9a-f-]{36}\n$`, h.bootID)
		require.Regexp(t, `^pid:\[\d+\]$`, h.pidNamespace)
	}
}

func TestProcessFromPID(t *testing.T) {
	for pid, want := range map[int]uint16{1: currentSeed().process, 299: currentSeed().process, 300: 300, 0x12345: 0x2345} {
		require.Equal(t, want, processFromPID(pid, currentSeed()))
	}
}

// printIDs is a child's side of runChildren.
func printIDs(n int) {
	var out strings.Builder
	for range n {
		out.WriteString(New().String() + " ")
	}
	fmt.Println(out.String())
}

// runChildren runs cmds at once and returns the IDs that they print.
func runChildren(t *testing.T, cmds []*exec.Cmd) (ids []ID) {
	t.Helper()
	outs := make([]strings.Builder, len(cmds))
	for i, cmd := range cmds {
		cmd.Stdout, cmd.Stderr = &outs[i], os.Stderr
		require.NoError(t, cmd.Start())
	}
	for i, cmd := range cmds {
		require.NoError(t, cmd.Wait(), "%.2000s", &outs[i])
		line, _, _ := strings.Cut(outs[i].String(), "\n")
		for s := range strings.FieldsSeq(line) {
			ids = append(ids, MustParse(s))
		}
	}
	return ids
}

func TestTwentyProcessesWithOneMachineID(t *testing.T) {
	const each = 10000
	if servertest.IsChild() {
		printIDs(each)
		return
	}
	var cmds []*exec.Cmd
	for range 20 {
		cmds = append(cmds, servertest.Child(t, t.Name(), machineEnv+"=0x2a"))
	}
	ids := runChildren(t, cmds)
	require.Len(t, ids, 20*each)
	requireUnique(t, ids)
	for i, cmd := range cmds {
		require.EqualValues(t, 42, ids[i*each].Machine())
		if pid := cmd.Process.Pid; pid >= firstOrdinaryPID {
			require.Equal(t, uint16(pid), ids[i*each].Process())
		}
	}
}
