GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.14.0
PLATFORMS = windows/amd64 darwin/arm64 linux/arm64 linux/386
TOOLCHAINS = go1.24.13 go1.27.3

# Users import or install the published modules; the others only serve the tests.
PUBLISHED = . cmd/objectidvet lease/etcdstore
MODULES = $(PUBLISHED) interop internal/devserver/container

ROOT = github.com/objectid/objectid
DRIVER_TESTS = $(ROOT) $(addprefix $(ROOT)/,mongov1 mongov2 internal/v1hook byid byid/job typed segment mongouuid)

.PHONY: test test-interop test-slow test-toolchains lint bench soak

# The second command runs what the race detector would distort or slow too much.
test:
	go test -race -skip TestDocSnippetsCompile ./...
	go test -vet=off -run 'Allocat|RealSize|Fork' . ./mongov1 ./mongov2 ./opaque ./typed

# What takes long to build. The last command also runs the MongoDB tests
# again, on the newest drivers.
test-interop:
	go test -run TestDocSnippetsCompile .
	go test -C lease/etcdstore ./...
	go test -C cmd/objectidvet ./...
	go test -C internal/devserver/container ./...
	go test -C interop -skip 'Model|RealSize|Fork|TestDocSnippetsCompile|Importer' ./... $(DRIVER_TESTS)

# Leases that run out, a million documents, and clusters that lose their leader.
test-slow:
	go test -tags slow -race -run '^TestSlow' ./lease
	go test -tags slow -p 1 -run '^TestSlow' -timeout 20m $(filter-out $(ROOT)/lease,$(shell go list ./...))
	go test -C lease/etcdstore -tags slow -run '^TestSlow' -timeout 20m ./...

# The oldest Go that is supported, and the newest, whose encoding/json has new insides.
test-toolchains:
	for t in $(TOOLCHAINS); do for m in $(PUBLISHED); do GOTOOLCHAIN=$$t go test -C $$m -short ./... || exit; done; done
	GOTOOLCHAIN=$(lastword $(TOOLCHAINS)) go test -C interop -short .

lint:
	for m in $(MODULES); do (cd $$m && go build -o /dev/null ./... && go mod tidy -diff && $(GOLANGCI_LINT) run ./...) || exit; done
	for p in $(PLATFORMS); do for m in $(PUBLISHED); do GOOS=$${p%/*} GOARCH=$${p#*/} go vet -C $$m ./... || exit; done; done
	dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && go build -C cmd/objectidvet -o "$$dir" . && \
		for m in $(MODULES); do (cd $$m && "$$dir/objectidvet" ./...) || exit; done

bench:
	cd interop && go run ./bench

soak:
	cd interop && go run ./soak
