GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.14.0
PLATFORMS = windows/amd64 darwin/arm64 linux/arm64 linux/386
NEWEST_GO = go1.27.3
VERSION = 7.0

# Users import or install the published modules; the others only serve the tests.
PUBLISHED = . cmd/objectidvet lease/etcdstore
MODULES = $(PUBLISHED) interop internal/testenv/devserver/container

ROOT = github.com/objectid/objectid
DRIVER_TESTS = $(ROOT) $(addprefix $(ROOT)/,mongov1 mongov2 internal/testenv/codectest internal/v1hook byid byid/job typed segment mongouuid)
SLOW_TESTS = ./byid/... ./cmd/objectid ./lease/mongostore ./lease/zkstore ./segment

.PHONY: test test-interop test-slow test-mongodb test-tools test-newest-go lint bench soak

# The tests share one MongoDB, and mostly wait for it, so many run at once.
# The second command runs what the race detector would distort or slow too much.
test:
	go run ./internal/testenv/withmongo go test -race -p 4 -parallel 6 -skip 'TestDocSnippetsCompile|Allocat' ./...
	go test -vet=off -run 'Allocat|Inlined|RealSize|Fork|PID1' . ./mongov1 ./mongov2 ./opaque ./typed

# The second command also runs the MongoDB tests again, on the newest drivers.
test-interop:
	go test -C lease/etcdstore ./...
	go test -C interop -skip 'TestModel|Inlined|RealSize|Fork|PID1' ./... $(DRIVER_TESTS)

# Servers that fail, leases that run out, a million documents, and clusters that lose their leader.
test-slow:
	go test -tags slow -race ./lease
	go test -tags slow -p 1 -timeout 30m $(SLOW_TESTS)
	go test -C lease/etcdstore -tags slow -run '^TestSlow' -timeout 20m ./...

# Change streams and snapshots differ between versions of MongoDB.
test-mongodb:
	MONGODB_VERSION=$(VERSION) go test -tags slow -count 1 -p 1 -skip 'Million|AnyPage|Memory' -timeout 30m ./byid/...

# What needs no server, and takes long to build.
test-tools:
	go test -timeout 40m -run TestDocSnippetsCompile ./internal/testenv/projecttest
	go test -C cmd/objectidvet -timeout 40m ./...
	go test -C internal/testenv/devserver/container ./...

# The newest Go has a rewritten encoding/json, which must read and write IDs the same.
test-newest-go:
	for m in $(PUBLISHED); do GOTOOLCHAIN=$(NEWEST_GO) go test -C $$m -short -timeout 40m ./... || exit; done
	GOTOOLCHAIN=$(NEWEST_GO) go test -C interop -short .

lint:
	for m in $(MODULES); do (cd $$m && go build -o /dev/null ./... && go mod tidy -diff && $(GOLANGCI_LINT) run ./...) || exit; done
	dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && \
		go build -C cmd/objectidvet -o "$$dir" . && go build -C interop -o "$$dir" ./vet && \
		for m in $(MODULES); do (cd $$m && "$$dir/objectidvet" ./...) || exit; done && \
		for p in $(PLATFORMS); do for m in $(PUBLISHED); do (cd $$m && GOOS=$${p%/*} GOARCH=$${p#*/} "$$dir/vet" ./...) || exit; done; done

bench:
	cd interop && go run ./bench

soak:
	cd interop && go run ./soak
