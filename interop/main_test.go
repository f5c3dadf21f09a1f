package interop

import (
	"testing"

	// The Makefile runs the main module's driver v1 tests from here. This import
	// keeps the newest v1 in go.mod.
	_ "go.mongodb.org/mongo-driver/mongo"

	"github.com/objectid/objectid/internal/testenv/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }
