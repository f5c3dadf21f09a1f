package objectid_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/internal/servertest"
)

func TestDocSnippetsCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("builds most of the module")
	}
	for _, snippet := range servertest.Snippets(t, "go") {
		snippet.Compile(t)
	}
}

func TestDocLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`) // gives a relative link's file and its anchor
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	heading := regexp.MustCompile(`(?m)^#+ (.+?)\r?$`)
	notInAnchor := regexp.MustCompile(`[^\w -]`)
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(string(text), ""), -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(m[1], filepath.Base(page))))
			require.NoError(t, err, page)
			anchors := []string{""}
			for _, h := range heading.FindAllStringSubmatch(string(target), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
			}
			require.Contains(t, anchors, m[2], "%s links to %s", page, m[1])
		}
	}
}
