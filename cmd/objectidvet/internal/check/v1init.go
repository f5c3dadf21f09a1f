package check

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

var v1InitCheck = &analysis.Analyzer{
	Name: "v1init",
	Doc: `report a package that can give an ID to driver v1 before mongov1 is initialised

Driver v1 keeps the first codec that it finds for a type. If this runs before
mongov1 has been initialised, it fails, and so does every later read of a User:

	var blank, err = bson.Marshal(User{})

Go initialises a package's imports before it, so import mongov1 in this package:

	import _ "github.com/objectid/objectid/mongov1"`,
	Requires: []*analysis.Analyzer{linksAnalyzer, v1UseAnalyzer},
	Run:      checkV1Init,
}

func checkV1Init(pass *analysis.Pass) (any, error) {
	u := pass.ResultOf[v1UseAnalyzer].(*v1Use)
	if len(u.coding) == 0 {
		return nil, nil
	}
	testsHaveImport := pass.ResultOf[linksAnalyzer].(importLinks).all()&linksMongoV1 != 0
	for _, file := range pass.Files {
		if testsHaveImport && inTestFile(pass, file) {
			continue
		}
		for _, decl := range file.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && (fn.Name.Name != "init" || fn.Recv != nil) {
				continue
			}
			for _, call := range callsMade(decl) {
				if u.codesID(call, func(param) {}) {
					reportFix(pass, call, importMongoV1(file), "%s gives an ID to driver v1 while this package initialises, which can be before mongov1 has, and then later reads fail too: add import _ %q to this package",
						types.ExprString(call.Fun), gotype.MongoV1)
				}
			}
		}
	}
	return nil, nil
}
