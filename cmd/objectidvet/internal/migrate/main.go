// Package migrate moves a module from the MongoDB drivers' ObjectID type to
// objectid.ID.
//
// One rule keeps it safe: where it cannot show from the module's code that a change keeps
// behaviour, the declaration keeps the driver's type, or the line is listed. Unless it is
// asked for a partial move, it writes nothing while any declaration would be kept.
//
// It works in these steps, and writes nothing before the last (plan.go):
//
//  1. Load and type-check the module, once for each set of build tags and each
//     platform that its files ask for (load.go, builds.go, require.go).
//  2. Find the sites, which are the places that name the driver's type or make
//     a value of it, and rename each as shown below (sites.go).
//  3. Follow every value to where it is used (flows.go, generics.go). An ID or a
//     pointer to one can be converted on the way. Any other type, such as a slice or
//     a function, ties the sites at its two ends together (ties.go).
//  4. Let our type into an interface or a type argument only where that is known to be
//     harmless (boxes.go, trail.go, carry.go, libraries.go).
//  5. Pin the sites that must keep the driver's type, and all that are tied to them
//     (keep.go), and say why (causes.go).
//  6. Edit the text (rewrite.go, generator.go, setup.go), and list what a person
//     has to look at (review.go).
//  7. Type-check the result, and run the checks on it. If they report a new line, pin
//     its sites and edit again. Then write it (result.go, write.go).
//
// # Renaming the sites
//
// Step 3 needs to know which site an expression's type came from, and the type
// checker can be made to say. Take these lines, where lib cannot be edited:
//
//	var owner bson.ObjectID  // site 1
//	var refs []bson.ObjectID // site 2
//	refs = append(refs, owner)
//	lib.Save(refs)
//
// In memory, the two names become bson.ObjectID·1 and bson.ObjectID·2. The driver's
// package is given an alias of its type under each name, and the module is checked
// again. It compiles as before, but the checker carries aliases along, so owner now
// has the type ObjectID·1, and refs and the result of append have []ObjectID·2.
//
// So the call of Save passes site 2 to a type with no site. A slice cannot be
// converted, which pins site 2. The call of append passes site 1 to site 2. A lone ID
// can be converted, so site 1 moves:
//
//	var owner objectid.ID
//	var refs []bson.ObjectID
//	refs = append(refs, bson.ObjectID(owner))
package migrate

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
)

const usage = `usage: objectidvet migrate [-diff] [-partial] [-accept path] [packages]

Migrate rewrites the packages (./... by default) and their tests from either
MongoDB driver's ObjectID to objectid.ID, and lists the lines to check by hand.
If any declaration would keep the driver's type, it lists every cause and writes
nothing. It does the same if the code does not compile, or the result would not.

  -diff          print a unified diff, and write nothing
  -partial       move what can move, and let the rest keep the driver's type
  -accept path   take it that the library with this import path handles objectid.ID;
                 it may be given several times
`

// Options are the command's flags.
type options struct {
	diff, partial bool
	accepted      []string // import paths, with those below them
}

// Main runs the command in dir, with the arguments that follow the word "migrate". It returns the
// exit status: 0 if it succeeded, even with lines to check, 1 if it refused, and 2 for bad usage.
func Main(dir string, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("migrate", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var opts options
	flags.BoolVar(&opts.diff, "diff", false, "")
	flags.BoolVar(&opts.partial, "partial", false, "")
	flags.Func("accept", "", func(path string) error {
		opts.accepted = append(opts.accepted, path)
		return nil
	})
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		if _, err := io.WriteString(stdout, usage); err != nil {
			return 1
		}
		return 0
	}
	patterns := flags.Args()
	if i := slices.IndexFunc(patterns, func(p string) bool { return strings.HasPrefix(p, "-") }); err == nil && i >= 0 {
		err = fmt.Errorf("%s must come before the packages", patterns[i])
	}
	if err != nil {
		fmt.Fprintf(stderr, "objectidvet migrate: %v\n%s", err, usage)
		return 2
	}
	if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	if err := run(dir, patterns, opts, stdout, stderr); err != nil {
		fmt.Fprintf(stderr, "objectidvet migrate: %v\nNothing was written.\n", err)
		return 1
	}
	return 0
}

func run(dir string, patterns []string, opts options, stdout, stderr io.Writer) error {
	prog, err := loadProgram(dir, patterns)
	if err != nil {
		return err
	}
	m := &migration{program: prog, graph: newGraph(), options: opts}
	changes, err := m.plan()
	if err != nil {
		return err
	}
	if m.diff {
		err = m.printDiff(stdout, changes)
	} else {
		err = m.write(changes)
	}
	if err == nil {
		m.report(stderr, changes)
	}
	return err
}
