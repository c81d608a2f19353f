# TAGS turns on a backend's tests and benchmarks, as in: make test TAGS=opencl
TAGS ?=
DEVICE ?= cpu
PYTHON ?= python3
ASMGEN := backends/cpu/internal/kernel/asmgen

.PHONY: test bench compare generate lint

test:
	go test -timeout 60m -tags '$(TAGS)' ./...

bench:
	go test -tags '$(TAGS)' -run '^$$' -bench . ./bench

compare:
	go run ./bench/compare -device $(DEVICE) -python $(PYTHON) $(ARGS)

generate:
	go generate ./...

lint:
	golangci-lint run --build-tags cuda,opencl,nvrtc,python ./...
	golangci-lint run --build-tags noasm ./backends/cpu/...
	GOARCH=arm64 golangci-lint run ./backends/cpu/internal/kernel
	cd $(ASMGEN) && golangci-lint run ./...
