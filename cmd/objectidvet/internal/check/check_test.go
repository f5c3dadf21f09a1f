package check

import (
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"
)

// The input is under testdata/src, with stubs of the libraries. The command's
// own test runs every check against the real ones.
func TestChecksReportTheMistakesAndNothingElse(t *testing.T) {
	for check, packages := range map[*analysis.Analyzer][]string{
		decodedCheck:      {"decoded", "decoded/registry"},
		definedCheck:      {"defined"},
		driverStringCheck: {"driverstring"},
		embeddedCheck:     {"embedded"},
		hexFilterCheck:    {"hexfilter/..."},
		otherDriverCheck:  {"otherdriver"},
		publicTextCheck:   {"publictext"},
		zeroIDCheck:       {"zeroid"},
		inlineRangeCheck:  {"inlinerange"},
		mongoV1Check:      {"mongov1/..."},
		v1InitCheck:       {"v1init/..."},
		wrapperCheck:      {"wrapper", "wrapper/api", "wrapper/job", "wrapper/twins"},
	} {
		t.Run(check.Name, func(t *testing.T) {
			t.Parallel()
			analysistest.Run(t, analysistest.TestData(), check, packages...)
		})
	}
}
