package projecttest

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestDocSnippetsCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("builds most of the module")
	}
	servertest.Compile(t, servertest.Snippets(t, "go"))
}

var (
	project = os.DirFS("../../..")

	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)      // gives a relative link's file and its anchor
	mention = regexp.MustCompile(`\b(docs/[\w-]+\.md)(?:#([\w-]+))?`) // likewise, for a page that is named from the top
	code    = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	fenced  = regexp.MustCompile("(?s)```.*?```")
	heading = regexp.MustCompile(`(?m)^#+ (.+?)\r?$`)

	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// Pages are also named in errors, in the tools' output, in comments and in scripts.
func TestDocLinksLeadSomewhere(t *testing.T) {
	links, mentions := 0, 0
	require.NoError(t, fs.WalkDir(project, ".", func(name string, d fs.DirEntry, err error) error {
		if name == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		if err != nil || d.IsDir() || path.Ext(name) == "" && name != "Makefile" && name != ".ci/run" {
			return err
		}
		text, err := fs.ReadFile(project, name)
		for _, m := range mention.FindAllStringSubmatch(string(text), -1) {
			requireTarget(t, name, m[1], m[2])
			mentions++
		}
		if path.Ext(name) == ".md" {
			for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
				requireTarget(t, name, path.Join(path.Dir(name), cmp.Or(m[1], path.Base(name))), m[2])
				links++
			}
		}
		return err
	}))
	require.Positive(t, links)
	require.Positive(t, mentions)
}

func requireTarget(t *testing.T, from, target, anchor string) {
	t.Helper()
	text, err := fs.ReadFile(project, target)
	require.NoError(t, err, from)
	anchors := []string{""}
	for _, h := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(string(text), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	require.Contains(t, anchors, anchor, "%s links to %s", from, target)
}
