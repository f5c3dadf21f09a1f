package check

import (
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var mongoV1Check = &analysis.Analyzer{
	Name: "mongov1",
	Doc: `report a program that uses IDs with driver v1 and does not import mongov1

Without that package, driver v1 can neither write nor read an ID. Import it
anywhere in the program:

	import _ "github.com/objectid/objectid/mongov1"

The report is made on package main, since only it sees the whole program.`,
	Requires: []*analysis.Analyzer{v1UseAnalyzer},
	Run:      checkMongoV1,
}

func checkMongoV1(pass *analysis.Pass) (any, error) {
	program := pass.ResultOf[v1UseAnalyzer].(*v1Use).pkg
	isTestMain := strings.HasSuffix(pass.Pkg.Path(), ".test") // which go test generates
	if pass.Pkg.Name() != "main" || isTestMain || program.Links&(linksV1|linksMongoV1) != linksV1 {
		return nil, nil
	}
	user := program.User
	if user == "" && program.Links&linksV2 == 0 {
		user = program.Tagger // no other driver is there to read the tags
	}
	if entry := pass.Pkg.Scope().Lookup("main"); user != "" && entry != nil {
		file := fileAt(pass, entry.Pos())
		reportFix(pass, file.Name, importMongoV1(file),
			"package %s uses IDs with driver v1, which cannot write or read them in this program: add import _ %q", user, gotype.MongoV1)
	}
	return nil, nil
}
