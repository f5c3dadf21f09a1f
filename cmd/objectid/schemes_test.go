package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

// The UUIDs are the examples of RFC 9562, appendix A.
func TestRFC9562Examples(t *testing.T) {
	for _, space := range []string{"dns", "DNS", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"} {
		named := []string{"new", "--namespace", space, "--name", "www.example.com", "--kind"}
		require.Equal(t, "5df41881-3aed-3515-88a7-2f4a814cf09e\n", output(t, append(named, "uuid3")...))
		require.Equal(t, "2ed6657d-e927-568b-95e1-2665a8aea6a2\n", output(t, append(named, "uuid5")...))
	}
	require.Equal(t, `c232ab00-9414-11ec-b3c8-9f6bdeced846  2022-02-22T19:22:22Z  uuid version 1
919108f7-52d1-4320-9bac-f847db4148a8  uuid version 4
1ec9414c-232a-6b00-b3c8-9f6bdeced846  2022-02-22T19:22:22Z  uuid version 6
017f22e2-79b0-7cc3-98c4-dc0c0c07398f  2022-02-22T19:22:22Z  uuid version 7
`, output(t, "inspect", "C232AB00-9414-11EC-B3C8-9F6BDECED846", "{919108f7-52d1-4320-9bac-f847db4148a8}",
		"urn:uuid:1EC9414C-232A-6B00-B3C8-9F6BDECED846", `UUID("017F22E2-79B0-7CC3-98C4-DC0C0C07398F"),`))
}

func TestInspectReadsWhatNewMakes(t *testing.T) {
	type fields struct {
		Kind            string
		Version, Worker int
	}
	for args, want := range map[string]fields{
		"uuid1": {"uuid", 1, 0}, "uuid4": {"uuid", 4, 0}, "uuid7": {"uuid", 7, 0}, "snowflake --worker 7": {"snowflake", 0, 7},
	} {
		ids := strings.Fields(output(t, strings.Fields("new -n 2 --kind "+args)...))
		require.NotEqual(t, ids[0], ids[1])
		var got struct {
			fields
			Time time.Time
		}
		require.NoError(t, json.Unmarshal([]byte(output(t, "inspect", "--json", ids[0])), &got))
		require.Equal(t, want, got.fields)
		if args != "uuid4" {
			require.WithinDuration(t, time.Now(), got.Time, time.Minute)
		}
	}
}

func TestInspectLayouts(t *testing.T) {
	require.JSONEq(t,
		`{"id":"1541815603606036480","kind":"snowflake","time":"2022-06-28T16:07:40.105Z","layout":"twitter","worker":378,"sequence":0}`,
		output(t, "inspect", "--json", "--layout", "twitter", "1541815603606036480"))
	require.Contains(t, output(t, "inspect", "--layout", "2016-05-20T00:00+08:00,1s,28+22+13", "171798691840172035"), "2016-07-16T12:53:20Z")
	require.Contains(t, output(t, "inspect", "018e37e3-8b38-7c4d-979b-dc2064a8ec00"), "objectid "+sample)
	requireRefused(t, 1, "give its --layout", "inspect", "9000000000000000000")
	requireRefused(t, 1, "more bits", "inspect", "--layout", "2024-01-01,1s,8+0+0", "256")
}

func TestAMistypedObjectIDIsNothingElse(t *testing.T) {
	for _, id := range []string{sample, "651234567890123456789012"} {
		for _, in := range []string{id[:8], id[:12], id[:17], id[:19], id[:23], id + "1", id + id[:8], id + id[:12]} {
			requireRefused(t, 1, "want 24", "inspect", in)
		}
		requireRefused(t, 1, "want 24", "inspect", "--layout", "standard", id[:23])
		require.Contains(t, output(t, "inspect", "--json", "--layout", "standard", id), `"kind":"objectid"`)
	}
}

func TestFlagsMustSuitTheKind(t *testing.T) {
	for args, cause := range map[string]string{
		"--kind snowflake":                            "needs --worker",
		"--kind snowflake --worker 1024":              "0 to 1023",
		"--kind snowflake --worker 1 --layout mine":   "want standard",
		"--layout 2024-01-01,1ms,42+10+12":            "do not fit",
		"--worker 1":                                  "does not go with",
		"--kind uuid4 --format base62":                "does not go with",
		"--kind uuid5 --name a":                       "needs --namespace",
		"--kind uuid5 --name a --namespace mine":      "want dns",
		"--kind uuid3 --name a --namespace url -n 10": "only one",
	} {
		requireRefused(t, 2, cause, strings.Fields("new "+args)...)
	}
}

func TestTwoRunsOfOneWorkerNeverShareATick(t *testing.T) {
	// Each run is a process of its own, since generators in one process share a sequence.
	args := []string{"new", "--kind", "snowflake", "--worker", "1", "--layout", "2024-01-01,500ms,41+10+12"}
	if servertest.IsChild() {
		os.Exit(run(args, nil, os.Stdout, os.Stderr))
	}
	seen := map[string]bool{}
	for range 3 {
		out, err := servertest.Child(t, t.Name()).Output()
		require.NoError(t, err)
		seen[string(out)] = true
	}
	require.Len(t, seen, 3)
}
