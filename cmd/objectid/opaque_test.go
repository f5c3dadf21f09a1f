package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	testKey    = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
	rawOrder   = "66a0f1c27be4d9fa31c0ffee"
	shownOrder = "ord_6bCiwtiIsWI9iwKZstFWyO"
)

func TestOpaqueGoesBothWaysAndRotates(t *testing.T) {
	t.Setenv(keysEnv, testKey)
	require.Equal(t, shownOrder+"\n", output(t, "opaque", "encode", "--prefix", "ord", "ObjectId('"+rawOrder+"')"))

	key := output(t, "opaque", "keygen")
	require.Regexp(t, "^[0-9a-f]{64}\n$", key)
	require.NotEqual(t, key, output(t, "opaque", "keygen"))
	t.Setenv(keysEnv, key+","+testKey)
	user := command(sample+"\r\n", "opaque", "encode", "--prefix", "usr").stdout

	r := command("\ufeff“"+shownOrder+"”,\r\n"+strings.ToUpper(shownOrder)+"\n"+rawOrder+"\n"+user, "opaque", "decode")
	require.Equal(t, result{1, rawOrder + "\n" + sample + "\n", r.stderr}, r)
	require.Regexp(t, "^objectid: line 2: .*lower case\nobjectid: line 3: .*want a prefix.*\n$", r.stderr)
	requireRefused(t, 1, "zero ID", "opaque", "encode", "--prefix", "ord", strings.Repeat("0", 24))
	requireRefused(t, 2, "the prefix is", "opaque", "encode", "--prefix", "ord_", rawOrder)
}

func TestOpaqueNeedsItsKeys(t *testing.T) {
	t.Setenv(keysEnv, "")
	requireRefused(t, 2, "OBJECTID_KEYS is not set", "opaque", "decode", shownOrder)
	requireRefused(t, 2, "OBJECTID_KEYS is not set", "opaque", "encode", "--prefix=ord", rawOrder)
	requireRefused(t, 2, "give a command", "opaque")
}

func TestInspectOpensAnOpaqueIDIfItCan(t *testing.T) {
	t.Setenv(keysEnv, "")
	require.Equal(t, shownOrder+"  an opaque ID with the prefix ord; set OBJECTID_KEYS to open it\n", output(t, "inspect", shownOrder))
	t.Setenv(keysEnv, testKey)
	require.Equal(t, output(t, "inspect", rawOrder), output(t, "inspect", shownOrder))
	require.Contains(t, output(t, "inspect", "--json", shownOrder), `"opaque":"`+shownOrder+`"`)
	requireRefused(t, 1, "mistyped", "inspect", "usr"+shownOrder[3:])
}

func TestAScanOpensOpaqueIDsOrCountsThem(t *testing.T) {
	log := "GET /orders/" + shownOrder + " " + sample + " usr" + shownOrder[3:]
	t.Setenv(keysEnv, "")
	require.Equal(t, result{0, sampleLine, "objectid: opaque IDs passed over: 2; set OBJECTID_KEYS to open them\n"}, command(log, "inspect", "--scan"))
	t.Setenv(keysEnv, testKey)
	r := command(log, "inspect", "--scan")
	require.Equal(t, result{0, output(t, "inspect", rawOrder) + sampleLine, r.stderr}, r)
	require.Contains(t, r.stderr, "passed over: 1; the last was usr_")

	for _, id := range []string{sample, shownOrder} {
		requireRefused(t, 1, "use --scan", "inspect", "https://shop.example/orders/"+id)
	}
	require.NotContains(t, command("", "inspect", "usr"+shownOrder[3:]).stderr, "--scan")
}

func TestInspectSaysWhatIsWrongWithAnOpaqueID(t *testing.T) {
	for _, keys := range []string{"", testKey} {
		t.Setenv(keysEnv, keys)
		for text, cause := range map[string]string{
			shownOrder + ".":            "after the prefix it has 23 characters, want 22",
			shownOrder[:25]:             "after the prefix it has 21 characters, want 22",
			shownOrder[:25] + ".":       "not a letter or digit",
			strings.ToUpper(shownOrder): "lower case",
		} {
			requireRefused(t, 1, cause, "inspect", text)
		}
	}
}

func TestAFilterThatCannotMatchIsWarnedOf(t *testing.T) {
	t.Setenv(keysEnv, testKey)
	coll := collectionWith(t, "2024-03-01T12:00:30Z")
	for _, name := range []string{"timeline --day 2024-03-01", "split --skip-other-ids -n 2"} {
		r := on(t, coll, name+` --filter {"order":{"$ne":"`+shownOrder+`"}}`)
		require.Zero(t, r.status)
		require.Contains(t, r.stderr, `write {"$oid": "`+rawOrder+`"}`)
		require.NotContains(t, r.stderr, "no document in the range")
		require.Contains(t, on(t, coll, name+` --filter {"order":"x"}`).stderr, "no document in the range matches --filter")
	}
}
