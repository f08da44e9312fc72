export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo development)
GO_FLAGS := -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
ENGINE ?= docker
IMAGE ?= hubbub:local
FAULTS ?= 200
SOAK ?= 30m
CRASHES ?= 60
SEED ?= $(shell date +%s)
PAGE := web/wordcloud
# Packages with tests that need Java, PostgreSQL, Chromium or other people's clients.
SYSTEM_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir=bench '^//go:build system' .)))

.PHONY: run build install page image dist test system-test deploy-check chaos crashes soak bench lint clean

## run: play the demo, and print its address
run: build
	bin/hubbub run --demo

## build: make bin/hubbub, with the page inside
build: page
	go build $(GO_FLAGS) -o bin/hubbub ./cmd/hubbub

## install: put hubbub into Go's bin folder, or into GOBIN
install: page
	go install $(GO_FLAGS) ./cmd/hubbub
	@echo "Installed $$(go list -f '{{.Target}}' ./cmd/hubbub)"

page: $(PAGE)/node_modules/.package-lock.json
	cd $(PAGE) && npm run --silent build

$(PAGE)/node_modules/.package-lock.json: $(PAGE)/package-lock.json
	cd $(PAGE) && npm ci --no-audit --no-fund

## image: build the container image, by ENGINE=docker or podman
image:
	$(ENGINE) build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

## dist: archives for Linux, macOS and Windows in dist/, or for PLATFORMS=linux/amd64,…
dist: page
	rm -rf dist
	go run ./internal/release archives --version $(VERSION) $(if $(PLATFORMS),--platforms $(PLATFORMS))

## test: the tests that need only Go
test:
	go test -parallel 4 ./...

## system-test: the tests on Apache Kafka, PostgreSQL, Chromium and other people's clients
system-test: build
	go test -tags system -p 1 -parallel 3 -timeout 20m $(SYSTEM_PACKAGES)
	cd $(PAGE) && npm test

## deploy-check: apply the manifests to a real kube-apiserver, and compare them with the code
deploy-check:
	go test -tags deploy -count=1 -v ./strimzi
	go test -tags deploy -count=1 -run Manifest ./cmd/hubbub

## chaos: FAULTS faults on three brokers and three instances; SEED repeats their order
chaos:
	go test -tags system ./systemtest -run '^TestChaos$$' -count=1 -v -timeout 0 -faults $(FAULTS) -seed $(SEED)

## crashes: crash brokers CRASHES times under a graph that checks each record; ARGS=-unsealed is the control
crashes:
	go test -tags system ./systemtest -run '^TestBrokerCrashes$$' -count=1 -v -timeout 0 -crashes $(CRASHES) $(ARGS)

## soak: watch memory, goroutines and open files for SOAK
soak:
	go test -tags system ./systemtest -run '^TestSoak$$' -count=1 -v -timeout 0 -soak $(SOAK) -seed $(SEED)

## bench: the word count beside Kafka Streams and stock goka; ARGS='--input FILE' takes your own export
bench: build bench/out/wordcount
	bench/out/wordcount $(ARGS)

## bench-wildcard, bench-outbox: the subscription index beside Quamina, and the relay beside Watermill
bench-%: bench/out/%
	$< $(ARGS)

.PRECIOUS: bench/out/%
bench/out/%: FORCE
	cd bench && go build -o out/$* ./$*

FORCE:

## lint: golangci-lint on all Go; the page's linter and type checker
lint: $(PAGE)/node_modules/.package-lock.json
	golangci-lint run ./...
	cd bench && golangci-lint run ./...
	cd $(PAGE) && npm run --silent lint && npm run --silent typecheck

clean:
	rm -rf bin dist bench/out
