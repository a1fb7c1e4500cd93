MODULES := . client/clientotel integration integration/bench examples/service
LINT    := $(CURDIR)/.tools/golangci-lint-2.16.0/golangci-lint
SOAK    ?= 30s
SEED    ?= 1
CASE    ?=

.PHONY: test test-all test-container test-install soak bench lint api

# Unit tests, and the conformance suite on miniredis, Redis and Kvrocks.
test:
	go test -race ./...
	cd client/clientotel && go test -race ./...
	cd examples/service && go test -race ./...
	cd integration && go test -race -count=1

# The suite on every server and topology, with faults, failovers and full-size inputs.
test-all:
	cd integration/bench && go test
	cd integration && REDISKIT_ALL=1 go test -count=1 -parallel 4 -timeout 20m

# The suite on a container alone; it fails if no Docker engine answers.
test-container:
	cd integration && REDISKIT_TARGETS=container go test -count=1

# The committed tree, used from another module as the README says.
test-install:
	cd integration && go test -count=1 -timeout 20m ./install

# The fault mix, for SOAK on each of a server, a Cluster, and a server that goes back to snapshots.
soak:
	cd integration && REDISKIT_ALL=1 go test -count=1 -timeout 0 -run FaultMix -soak $(SOAK) -seed $(SEED)

# A full run draws the chart; CASE=<regexp> runs only some cases.
bench:
	cd integration/bench && go run . $(if $(CASE),-case '$(CASE)',-chart ../../docs/ratios.svg)

# The exported API against that of the released commit.
api:
	.ci/api/check

# The linter's cache holds absolute paths, so one shared with another checkout would replay that
# checkout's findings, without its nolint comments once it is gone.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: $(LINT)
	cd .ci/api && go mod tidy -diff
	set -e; for module in $(MODULES); do (cd $$module && go mod tidy -diff && go vet ./... && $(LINT) run); done

# It is built here, because it refuses code for a later Go than the one that built it.
$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
