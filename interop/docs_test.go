package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// recipes returns the code blocks of the manual that are fenced as "LANGUAGE interop".
// The main module cannot compile or run them, as it lacks their libraries.
func recipes(t *testing.T, language string) []string {
	t.Helper()
	var blocks []string
	fence := regexp.MustCompile("(?s)```" + language + " interop\r?\n(.*?)```")
	for _, m := range fence.FindAllStringSubmatch(readAll(t, "../README.md")+readAll(t, "../docs/*.md"), -1) {
		blocks = append(blocks, m[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

func readAll(t *testing.T, pattern string) string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		all.Write(text)
	}
	return all.String()
}

func TestGoRecipesInTheDocsAreTheTestedCode(t *testing.T) {
	unindent := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	tests := unindent(readAll(t, "*_test.go") + readAll(t, "testdata/gqlgen/*.go") + readAll(t, "testdata/gqlgen/shop/*.go"))
	for _, recipe := range recipes(t, "go") {
		require.True(t, strings.Contains(tests, unindent(recipe)), "no test in interop/ holds this code:\n%s", recipe)
	}
}
