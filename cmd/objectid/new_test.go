package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestNew(t *testing.T) {
	require.Regexp(t, `^[0-9a-f]{24}\n$`, output(t))
	require.Empty(t, output(t, "new", "-n", "0"))
	for format, pattern := range map[string]string{
		"hex": `[0-9a-f]{24}`, "base62": `\w{17}`, "shell": `ObjectId\("\w{24}"\)`, "ejson": `\{"\$oid":"\w{24}"\}`,
	} {
		out := output(t, "new", "-n", "2", "--format", format, "--at", "2024-03-01 14:30", "--tz", "Europe/Paris")
		require.Regexp(t, fmt.Sprintf(`^(%s\n){2}$`, pattern), out)
		require.Equal(t, 2, strings.Count(command(out, "inspect").stdout, "2024-03-01T13:30:00Z"))
	}
	for _, kind := range []string{"standard", "secure", "precise"} {
		seen := map[objectid.ID]bool{}
		for line := range strings.FieldsSeq(output(t, "new", "-n", "10000", "--kind", kind)) {
			id := objectid.MustParse(line)
			require.WithinDuration(t, time.Now(), id.Timestamp(), time.Minute)
			seen[id] = true
		}
		require.Len(t, seen, 10000)
	}
}

func TestAHashThatFIPSForbidsIsAnError(t *testing.T) {
	if servertest.IsChild() {
		for _, kind := range []string{"uuid3", "uuid5"} {
			requireRefused(t, 1, "FIPS", "new", "--kind", kind, "--namespace", "dns", "--name", "example.com")
		}
		return
	}
	out, err := servertest.Child(t, t.Name(), "GODEBUG=fips140=only").CombinedOutput()
	require.NoError(t, err, "%s", out)
}
