package migrate

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	programs = flag.Int("programs", 200, "how many programs to generate for each module")
	modules  = flag.Uint64("modules", 2, "how many modules to generate")
)

// A program makes an ID twice, as a and b, by two origins. It puts them in a shape, passes each
// through carriers, and prints what an observer makes of them. In the templates, $ stands for
// the expression so far, # for the program's number, and @ for the shape's type.

var origins = []string{
	"made",
	"bson.ObjectID{1, 2, 3}",
	"func() bson.ObjectID { id, _ := bson.ObjectIDFromHex(made.Hex()); return id }()",
	"func() (doc struct{ V bson.ObjectID }) { bson.Unmarshal(encode(made), &doc); return }().V",
	"decoded(made).(bson.ObjectID)",
	"(&mongo.InsertOneResult{InsertedID: decoded(made)}).InsertedID.(bson.ObjectID)",
	"generated.Row{ID: made}.ID",
}

// Origins that give an interface stand in for a whole shape.
var decodedOrigins = []string{
	"decoded(made)", "(&mongo.InsertOneResult{InsertedID: decoded(made)}).InsertedID", "decoded(bson.A{made})", `decoded(bson.M{"k": made})`,
}

var shapes = []struct{ typ, value string }{
	{"bson.ObjectID", "$"},
	{"bson.ObjectID", "$"},
	{"bson.ObjectID", "$"},
	{"alias#", "alias#($)"},
	{"*bson.ObjectID", "pointer#($)"},
	{"[]bson.ObjectID", "[]bson.ObjectID{$}"},
	{"[1]bson.ObjectID", "[1]bson.ObjectID{$}"},
	{"list#", "list#{$}"},
	{"map[bson.ObjectID]bool", "map[bson.ObjectID]bool{$: true}"},
	{"doc#", "doc#{ID: $}"},
	{"struct{ ID bson.ObjectID }", "struct{ ID bson.ObjectID }{$}"},
	{"cell#[bson.ObjectID]", "cell#[bson.ObjectID]{$}"},
	{"bson.A", "bson.A{$}"},
	{"bson.D", `bson.D{{Key: "k", Value: $}}`},
}

// typedCarriers keep a value's type, and anyCarriers give it back in an interface.
var typedCarriers = []string{
	"same#($)", "cell#[@]{$}.get()", "map[int]@{0: $}[0]", "func(v @) @ { return v }($)", "cast#[@]($)", "other.Same#($)", "other.Cast#[@]($)",
	"func() @ { c := make(chan @, 1); c <- $; return <-c }()", "slices.Clone([]@{$})[0]", "any($).(@)",
}

var anyCarriers = []string{
	"any($)", "pass#($)", "boxed#($)", "same#[any]($)", "cell#[any]{$}.get()", "holder#{$}.v", "passer#(holder#{}).pass($)", "variadic#(0, $)",
	`bson.M{"k": $}["k"]`, "[]any{$}[0]", "append(bson.A{}, $)[0]", "other.Pass#($)", "other.Box#{V: $}.V", "generated.Pass($)",
	"func() (v any) { v = $; return }()",
	"func() (v any) { for _, v = range []any{$} {}; return v }()",
	"func() (v any) { v, _ = twice#($); return v }()",
	"func() any { var v any; func() { v = $ }(); return v }()",
	"func() any { m := bson.M{}; alias := m; alias[\"k\"] = $; return m[\"k\"] }()",
	"func() any { c := make(chan any, 1); c <- $; return <-c }()",
	"func() any { var m sync.Map; m.Store(0, $); v, _ := m.Load(0); return v }()",
	"func() any { var v atomic.Value; v.Store($); return v.Load() }()",
	"func() (v any) { defer func() { v = recover() }(); panic($) }()",
	"context.WithValue(context.Background(), t, $).Value(t)",
}

// In observers, a is an interface, and b may be of any type.
var observers = []string{
	"a == b", "b != a", "equal#[any](a, b)", "reflect.DeepEqual(a, b)", "slices.Index([]any{a}, any(b))",
	"func() bool { switch a { case b: return true }; return false }()",
	"func() bool { _, ok := a.(bson.ObjectID); return ok }()",
	"func() bool { _, ok := a.(@); return ok }()",
	"func() bool { _, ok := a.(json.Marshaler); return ok }()",
	"func() int { switch a.(type) { case bson.ObjectID: return 1; case *bson.ObjectID: return 2; case []bson.ObjectID: return 3 }; return 0 }()",
	"func() bool { switch a.(type) { case @: return true }; return false }()",
	"is#[@](a)",
	"map[any]bool{a: true}[b]",
	"func() bool { var m sync.Map; m.Store(b, 1); _, ok := m.Load(a); return ok }()",
	"context.WithValue(context.Background(), b, 1).Value(a)",
	"fmt.Sprintf(`%x %x`, encode(a), encode(b))", "toJSON(a) + toJSON(b)",
	"assert.Equal(t, b, a)", "assert.EqualValues(t, a, b)", "assert.Contains(t, a, b)", "assert.Contains(t, b, a)",
	"assert.ElementsMatch(t, a, b)", "assert.Subset(t, b, a)", "assert.IsType(t, b, a)", "mock.Arguments{a}.Assert(t, b)",
}

// Each program has helpers of its own, so that what one does to them keeps nothing in another.
const helpers = `
type alias# = bson.ObjectID
type list# []bson.ObjectID
type doc# struct{ ID bson.ObjectID }
type cell#[T any] struct{ V T }
type holder# struct{ v any }
type passer# interface{ pass(any) any }
func (c cell#[V]) get() V { return c.V }
func (holder#) pass(v any) any { return v }
func pointer#(id bson.ObjectID) *bson.ObjectID { return &id }
func same#[T any](v T) T { return v }
func twice#[T any](v T) (T, T) { return v, v }
func boxed#[T any](v T) any { return v }
func cast#[T any](v any) T { return v.(T) }
func is#[T any](v any) bool { _, ok := v.(T); return ok }
func equal#[T comparable](a, b T) bool { return a == b }
func pass#(v any) any { return v }
func variadic#(all ...any) any { return all[1] }
`

const otherHelpers = `
type Box# struct{ V any }
func Same#[T any](v T) T { return v }
func Cast#[T any](v any) T { return v.(T) }
func Pass#(v any) any { return v }
`

const prelude = `package main

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/shop/generated"
	"example.com/shop/other"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

var _ = []any{context.TODO, reflect.Int, slices.Max[[]int], new(sync.Map), new(atomic.Value), assert.Equal, mock.Anything, mongo.ErrNilValue, generated.Pass, other.Pass0}

type quiet struct{}

func (quiet) Errorf(string, ...any) {}
func (quiet) Logf(string, ...any)   {}
func (quiet) FailNow()              {}

var t quiet

func encode(v any) []byte { raw, _ := bson.Marshal(bson.M{"v": v}); return raw }
func toJSON(v any) string { text, _ := json.Marshal(v); return string(text) }
func decoded(v any) any   { var doc bson.M; bson.Unmarshal(encode(v), &doc); return doc["v"] }

func run(name string, f func()) {
	defer func() {
		if recover() != nil {
			fmt.Println("panic")
		}
	}()
	fmt.Print(name, " ")
	f()
}
`

func generate(rng *rand.Rand) string {
	pick := func(list []string) string { return list[rng.IntN(len(list))] }
	shape := shapes[rng.IntN(len(shapes))]
	value := func(boxed bool) string {
		e := strings.ReplaceAll(shape.value, "$", pick(origins))
		for range rng.IntN(2) {
			e = strings.ReplaceAll(pick(typedCarriers), "$", e)
		}
		if boxed && rng.IntN(3) == 0 {
			e = pick(decodedOrigins)
		}
		for i := rng.IntN(2); boxed && i < 2; i++ {
			e = strings.ReplaceAll(pick(anyCarriers), "$", e)
		}
		return e
	}
	observer := pick(observers)
	// Go refuses to compile == on these, unless they are in an interface.
	needsBox := strings.ContainsAny(shape.typ, "[lAD") && slices.Index(observers, observer) < 6 || strings.HasPrefix(observer, "map[")
	body := fmt.Sprintf("made := bson.ObjectID{1, 2, 3}; a := %s; b := %s; _, _ = made, b; fmt.Println(%s)", value(true), value(needsBox || rng.IntN(2) == 0), observer)
	return strings.ReplaceAll(`func init() { run("#", func() { `+body+" }) }\n", "@", shape.typ)
}

// What one program does with a list can keep those of all the others. So in every second
// module, the programs have only the observers that compare values whole.
func TestGeneratedProgramsPrintTheSameAfterwards(t *testing.T) {
	t.Parallel()
	for seed := range *modules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p, rng := newProject(t, "interfaces"), rand.New(rand.NewPCG(seed, 0))
			main, other := prelude+"func main() {}\n", "package other\n"
			var sources []string
			for len(sources) < *programs {
				source := generate(rng)
				if seed%2 == 1 && keepsOthers.MatchString(source) {
					continue
				}
				number := strings.NewReplacer("#", fmt.Sprint(len(sources)))
				main, other = main+number.Replace(helpers+source), other+number.Replace(otherHelpers)
				sources = append(sources, source)
			}
			p.put("app/main.go", main)
			p.put("other/other.go", other)
			p.put("generated/generated.go", "// Code generated by a test. DO NOT EDIT.\n\npackage generated\n\n"+
				"import \"go.mongodb.org/mongo-driver/v2/bson\"\n\ntype Row struct{ ID bson.ObjectID }\n\nfunc Pass(v any) any { return v }\n")
			require.NoError(t, errors.Join(os.Remove(filepath.Join(p.dir, "shop_test.go")), os.Remove(filepath.Join(p.dir, "store.go"))))

			before := strings.Split(p.goRun("run", "-gcflags=-N -l", "./app"), "\n")
			p.migrate(0, "-partial")
			p.requireSettled("-partial")
			after := strings.Split(p.goRun("run", "-gcflags=-N -l", "./app"), "\n")
			require.Len(t, before, len(sources)+1)
			for i, source := range sources {
				if before[i] != after[i] {
					t.Errorf("%q became %q in\n%s", before[i], after[i], source)
				}
			}
			result := p.files()["app/main.go"]
			moved := strings.Count(result, "made := objectid.ID{")
			t.Logf("%d programs, of which %d panic; made has moved in %d, and the lists in %d of %d", len(sources),
				strings.Count(strings.Join(before, " "), "panic"), moved, strings.Count(result, "[]objectid.ID{"), strings.Count(main, "[]bson.ObjectID{"))
			require.Greater(t, moved, len(sources)*9/10, "keeping everything would pass too")
		})
	}
}

var keepsOthers = regexp.MustCompile(`EqualValues|Contains|ElementsMatch|Subset|IsType|pointer#`)
