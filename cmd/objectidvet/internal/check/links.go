package check

import (
	"go/types"
	"reflect"

	"golang.org/x/tools/go/analysis"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// linksAnalyzer needs facts because go vet shows a tool only those indirect
// imports that appear in the API of the direct ones.
//
// Every check requires it. With no facts, a driver would read the dependencies from the
// compiler's export data, whose format is newer in some releases of Go than x/tools knows.
var linksAnalyzer = &analysis.Analyzer{
	Name:       "links",
	Doc:        "find which of the libraries that matter to the checks a package depends on",
	FactTypes:  []analysis.Fact{new(links)},
	ResultType: reflect.TypeFor[importLinks](),
	Run:        findLinks,
}

// links is the set of libraries that a package is, or depends on.
type links uint8

const (
	linksObjectID links = 1 << iota
	linksMongoV1
	linksV1 // driver v1's bson package, without which nothing is encoded
	linksV2
	linksBinder // gin or echo, which call UnmarshalParam
	linksGQLGen

	linksIDs = linksObjectID | linksV1 | linksV2 // those without which there are no values to follow
)

var libraries = map[string]links{
	gotype.Root: linksObjectID, gotype.Typed: linksObjectID, gotype.MongoV1: linksMongoV1,
	gotype.V1 + "/bson": linksV1, gotype.BSONV2: linksV2,

	"github.com/gin-gonic/gin/binding":    linksBinder,
	"github.com/labstack/echo/v4":         linksBinder,
	"github.com/99designs/gqlgen/graphql": linksGQLGen,
}

func (*links) AFact() {}

// importLinks holds the links of each direct import of a package.
type importLinks map[*types.Package]links

func (m importLinks) all() (all links) {
	for _, l := range m {
		all |= l
	}
	return all
}

func findLinks(pass *analysis.Pass) (any, error) {
	result := importLinks{}
	for _, pkg := range pass.Pkg.Imports() {
		var l links
		if pass.ImportPackageFact(pkg, &l) {
			result[pkg] = l
		}
	}
	if own := result.all() | libraries[pass.Pkg.Path()]; own != 0 {
		pass.ExportPackageFact(&own)
	}
	return result, nil
}
