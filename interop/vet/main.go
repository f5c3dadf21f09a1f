// Vet runs the checks of go vet from source. The go command compiles every dependency
// first, which for each other platform takes several times as long as the checks.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
