package migrate

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/format"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/objectid/objectid/cmd/objectidvet/internal/load"
)

// A file is one of the module's Go files, with the edits planned for it.
type file struct {
	path     string
	raw      []byte // as on disk
	src      []byte // without a byte order mark or carriage returns
	syntax   *ast.File
	parseErr error
	root     inspector.Cursor

	matched  bool // the command's patterns name its package
	editable bool // it is matched, and is not generated

	info     *types.Info      // from the first unit that holds it, or nil if none does
	scope    *types.Scope     // from the first type check
	packages []*types.Package // that it is a part of, in each build

	edits  []edit
	added  []newImport
	needed map[*ast.ImportSpec]bool // imports that edits refer to

	current *ast.File // what the next type check reads
	result  []byte    // src after the edits and gofmt
	marks   []mark    // in source order
}

func readFile(fset *token.FileSet, path string) (*file, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, raw: raw, src: styleOf(raw).strip(raw)}
	f.syntax, f.parseErr = parser.ParseFile(fset, path, f.src, load.ParseMode)
	f.reset()
	f.root = inspector.New([]*ast.File{f.syntax}).Root()
	return f, nil
}

// reset drops the edits.
func (f *file) reset() {
	f.edits, f.added, f.needed = nil, nil, map[*ast.ImportSpec]bool{}
	f.current, f.result = f.syntax, nil
}

// A style is how an editor saved a file.
type style struct{ bom, crlf bool }

const bom = "\uFEFF"

func styleOf(raw []byte) style {
	lines := bytes.Count(raw, []byte("\n"))
	return style{bytes.HasPrefix(raw, []byte(bom)), lines > 0 && bytes.Count(raw, []byte("\r\n")) == lines}
}

func (s style) strip(text []byte) []byte {
	if s.crlf {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return bytes.TrimPrefix(text, []byte(bom))
}

func (s style) restore(text []byte) []byte {
	if s.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if s.bom {
		text = append([]byte(bom), text...)
	}
	return text
}

// An edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string

	// Edits that start at one offset are made in this order: those that close a
	// wrapping, innermost first; those that open one, outermost first; the rest.
	// Of two wrappings of the same expression, the later is the outer.
	order [3]int
}

func (f *file) offset(pos token.Pos) int { return int(pos - f.syntax.FileStart) }

func (f *file) replace(n ast.Node, text string) { f.replaceRange(n.Pos(), n.End(), text) }

func (f *file) replaceRange(start, end token.Pos, text string) {
	f.edits = append(f.edits, edit{f.offset(start), f.offset(end), text, [3]int{2, f.offset(end), len(f.edits)}})
}

// wrap puts text before and after n, leaving n itself open to other edits.
func (f *file) wrap(n ast.Node, before, after string) {
	start, end, seq := f.offset(n.Pos()), f.offset(n.End()), len(f.edits)
	f.edits = append(f.edits,
		edit{start, start, before, [3]int{1, start - end, -seq}},
		edit{end, end, after, [3]int{0, end - start, seq}})
}

// replaced reports whether an edit removes the text at pos.
func (f *file) replaced(pos token.Pos) bool {
	at := f.offset(pos)
	return slices.ContainsFunc(f.edits, func(e edit) bool { return e.start <= at && at < e.end })
}

// apply makes the edits, and returns the file's new contents. It formats them
// only if the file was formatted, so that no unrelated line changes.
func (f *file) apply() []byte {
	slices.SortFunc(f.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), slices.Compare(a.order[:], b.order[:]))
	})
	var edited []byte
	var origins []int // the offset in src of each byte of edited
	at := 0
	for _, e := range append(f.edits, edit{start: len(f.src)}) {
		for ; at < e.start; at++ {
			edited, origins = append(edited, f.src[at]), append(origins, at)
		}
		edited, origins = append(edited, e.text...), append(origins, slices.Repeat([]int{e.start}, len(e.text))...)
		at = max(at, e.end)
	}

	f.result, f.marks = edited, nil
	if before, err := format.Source(f.src); err == nil && bytes.Equal(before, f.src) {
		if after, err := format.Source(edited); err == nil { // checkResult reports a failure
			f.result = after
		}
	}
	if from, to := words(edited), words(f.result); len(from) == len(to) { // gofmt moves them, and keeps them all
		for i := range from {
			f.marks = append(f.marks, mark{origins[from[i]], to[i]})
		}
	}
	return styleOf(f.raw).restore(f.result)
}

// A mark is the offset of one word, in src and in result.
type mark struct{ before, after int }

// words returns the offsets of the names, keywords and literals in src.
func words(src []byte) (offsets []int) {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src))
	s.Init(file, src, nil, 0)
	for pos, tok, _ := s.Scan(); tok != token.EOF; pos, tok, _ = s.Scan() {
		if !tok.IsOperator() {
			offsets = append(offsets, file.Offset(pos))
		}
	}
	return offsets
}

// line returns the line of pos, either before or after the edits.
func (f *file) line(pos token.Pos, after bool) int {
	i := slices.IndexFunc(f.marks, func(m mark) bool { return m.before >= f.offset(pos) })
	if after && f.result != nil && i >= 0 {
		return lineAt(f.result, f.marks[i].after)
	}
	return lineAt(f.src, f.offset(pos))
}

// lineOnDisk returns the line before the edits, for a position in the current syntax.
func (f *file) lineOnDisk(pos token.Pos) int {
	at := int(pos - f.current.FileStart)
	if i := slices.IndexFunc(f.marks, func(m mark) bool { return m.after >= at }); f.result != nil && i >= 0 {
		at = f.marks[i].before
	}
	return lineAt(f.src, min(at, len(f.src)))
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func (f *file) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }
