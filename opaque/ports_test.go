package opaque

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each script reads calls as JSON, and prints a line for each: the result, or "refused".
const (
	nodeScript = `const { codec } = require("./opaque.js");
for (const [method, prefix, keys, input] of JSON.parse(require("fs").readFileSync(0))) {
  try { console.log(codec(prefix, keys)[method](input)); } catch (e) { console.log(e.message.startsWith("opaque:") ? "refused" : e); }
}`
	pythonScript = `import json, sys, opaque
for method, prefix, keys, text in json.load(sys.stdin):
    try: print(getattr(opaque.Codec(prefix, keys), method)(text))
    except ValueError: print("refused")`
)

func TestThePortsAgreeWithTheVectors(t *testing.T) {
	var calls [][4]string
	var want []string
	add := func(result string, call ...string) {
		calls, want = append(calls, [4]string(call)), append(want, result)
	}
	valid, invalid := readVectors(t)
	other := hex.EncodeToString(newKey)
	for _, v := range valid {
		add(v.Text, "encode", v.Prefix, v.Key+", "+other, v.ID.String())
		add(v.ID.String(), "decode", v.Prefix, other+","+v.Key+"\n", v.Text)
		add("refused", "decode", v.Prefix, v.Key, v.Text+"\n")
	}
	for _, v := range invalid {
		add("refused", "decode", v.Prefix, v.Key, v.Text)
	}
	add("refused", "encode", "ord", keyHex, strings.Repeat("0", 24))
	add("refused", "encode", "ord", keyHex[2:], sample.String())
	add("refused", "encode", "Ord", keyHex, sample.String())
	input, err := json.Marshal(calls)
	require.NoError(t, err)

	python := "python3"
	if exec.Command(python, "-c", "import cryptography").Run() != nil {
		python = "/usr/bin/python3" // Debian's package is for this one
	}
	for name, port := range map[string]struct{ check, run []string }{
		"Node.js": {[]string{"node", "--version"}, []string{"node", "-e", nodeScript}},
		"Python":  {[]string{python, "-c", "import cryptography"}, []string{python, "-B", "-c", pythonScript}},
	} {
		t.Run(name, func(t *testing.T) {
			if err := exec.Command(port.check[0], port.check[1:]...).Run(); err != nil && os.Getenv("CI") != "true" {
				t.Skip("install Debian's nodejs and python3-cryptography:", err)
			}
			cmd := exec.CommandContext(t.Context(), port.run[0], port.run[1:]...)
			cmd.Dir, cmd.Stdin = "ports", strings.NewReader(string(input))
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", out)
			require.Equal(t, want, strings.Fields(string(out)))
		})
	}
}
