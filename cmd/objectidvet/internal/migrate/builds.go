package migrate

import (
	"bytes"
	"fmt"
	"go/ast"
	gobuild "go/build"
	"go/build/constraint"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A build is the module under one platform and one set of build tags.
type build struct {
	env, flags []string // none for the user's own settings

	own    []*packages.Package          // the module's packages, each after those that it imports
	byPath map[string]*packages.Package // all that can be imported
}

// A platform is one of Go's ports.
type platform struct {
	GOOS, GOARCH string
	FirstClass   bool
}

// platforms returns the host and then all ports, those that are likeliest to build first.
func (mod *module) platforms() ([]platform, error) {
	var ports []platform
	err := goJSON(&ports, mod.dir, "tool", "dist", "list", "-json")
	likely := slices.DeleteFunc(slices.Clone(ports), func(p platform) bool { return !p.FirstClass || !strings.HasSuffix(p.GOARCH, "64") })
	return slices.Concat([]platform{{GOOS: mod.goos, GOARCH: mod.goarch}}, likely, ports), err
}

// maxTags bounds the search for tags that satisfy a constraint.
const maxTags = 8

// addOtherBuilds adds builds that take in the files that the first left out.
func (p *program) addOtherBuilds(patterns, needed []string) error {
	if len(needed) == 0 {
		return nil
	}
	tried, platforms := map[string]bool{}, sync.OnceValues(p.mod.platforms)
	for _, f := range p.allFiles() {
		if f.info != nil || !p.mayUseIDs(f) {
			continue
		}
		ports, err := platforms()
		if err != nil {
			return fmt.Errorf("go tool dist list: %w", err)
		}
		if b := buildFor(f, ports); b != nil && !tried[fmt.Sprint(b.env, b.flags)] {
			tried[fmt.Sprint(b.env, b.flags)] = true
			_ = p.addBuild(b, patterns, needed) // If it fails, listLeftovers names the file.
		}
	}
	return nil
}

// mayUseIDs reports whether f's package imports the driver or this module.
func (p *program) mayUseIDs(f *file) bool {
	for _, g := range p.files {
		samePackage := filepath.Dir(g.path) == filepath.Dir(f.path) && g.syntax.Name.Name == f.syntax.Name.Name
		if samePackage && (g.importsBelow(gotype.V1) || g.importsBelow(p.mod.path)) {
			return true
		}
	}
	return false
}

// buildFor returns a build that includes f, or nil if it finds none.
func buildFor(f *file, ports []platform) *build {
	tags := customTags(f.syntax, ports)
	if len(tags) > maxTags {
		return nil
	}
	ctx := gobuild.Default
	ctx.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.src)), nil }
	for _, port := range ports {
		ctx.GOOS, ctx.GOARCH = port.GOOS, port.GOARCH
		for _, cgo := range []string{"1", "0"} {
			ctx.CgoEnabled = cgo == "1"
			for set := range 1 << len(tags) {
				ctx.BuildTags = nil
				for i, tag := range tags {
					if set>>i&1 == 1 {
						ctx.BuildTags = append(ctx.BuildTags, tag)
					}
				}
				if ok, _ := ctx.MatchFile(filepath.Split(f.path)); ok {
					return &build{
						env:   []string{"GOOS=" + ctx.GOOS, "GOARCH=" + ctx.GOARCH, "CGO_ENABLED=" + cgo},
						flags: []string{"-tags=" + strings.Join(ctx.BuildTags, ",")},
					}
				}
			}
		}
	}
	return nil
}

// customTags returns the tags in f's constraints that a user sets with -tags.
func customTags(f *ast.File, ports []platform) (tags []string) {
	for _, group := range f.Comments {
		for _, c := range group.List {
			expr, err := constraint.Parse(c.Text)
			if err != nil || c.Pos() > f.Package {
				continue
			}
			expr.Eval(func(tag string) bool { // Eval visits every tag.
				if !isReservedTag(tag, ports) && !slices.Contains(tags, tag) {
					tags = append(tags, tag)
				}
				return false
			})
		}
	}
	return tags
}

func isReservedTag(tag string, ports []platform) bool {
	return slices.Contains([]string{"ignore", "unix", "cgo", "gc", "gccgo"}, tag) || strings.HasPrefix(tag, "go1.") ||
		slices.ContainsFunc(ports, func(p platform) bool { return p.GOOS == tag || p.GOARCH == tag })
}

// listLeftovers notes the files and modules that may use IDs and were not read.
func (m *migration) listLeftovers() {
	for _, f := range m.allFiles() {
		if f.info == nil && (f.importsBelow(gotype.V1) || m.moved && m.mayUseIDs(f)) {
			m.notes = append(m.notes, note{path: f.path, line: 1,
				text: "this file was neither rewritten nor checked, as no build that includes it compiles; move it by hand"})
		}
	}
	for _, path := range m.otherModules {
		text, err := os.ReadFile(path)
		usesThis := slices.Contains(strings.Fields(string(text)), m.mod.path) || m.mod.work != ""
		if err != nil || bytes.Contains(text, []byte(gotype.V1)) || m.moved && usesThis {
			m.notes = append(m.notes, note{path: path, line: 1,
				text: "this is another module, so it was neither rewritten nor checked; run the command there too"})
		}
	}
}
