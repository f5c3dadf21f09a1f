GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.14.0
PLATFORMS = windows/amd64 darwin/arm64 linux/arm64 linux/386
MODULE = github.com/objectid/objectid
DRIVER_TESTS = $(MODULE) $(addprefix $(MODULE)/,mongov1 mongov2 internal/v1hook segment mongouuid)

.PHONY: test lint bench soak

# The second command runs what the race detector would distort or slow too much.
# The third runs interop's tests, and the MongoDB tests again on the newest drivers.
test:
	go test -race ./...
	go test -run 'Allocat|RealSize' .
	cd interop && go test -skip 'Model|RealSize|Snippets|Importer' ./... $(DRIVER_TESTS)

lint:
	go build ./...
	go mod tidy -diff
	cd interop && go mod tidy -diff
	$(GOLANGCI_LINT) run ./...
	cd interop && $(GOLANGCI_LINT) run ./...
	for p in $(PLATFORMS); do GOOS=$${p%/*} GOARCH=$${p#*/} go vet ./... || exit; done

bench:
	cd interop && go run ./ratios

soak:
	cd interop && go run ./soak
