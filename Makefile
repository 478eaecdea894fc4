# A front for CMake. CMAKE_FLAGS adds settings, as in: make CMAKE_FLAGS=-DCMAKE_C_COMPILER=clang
BUILD ?= build
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 900
JOBS ?= $(shell nproc)

configure = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
compile = MAKEFLAGS= cmake --build $(BUILD) --parallel $(JOBS)

export WAYMARK_BUILD = $(abspath $(BUILD))

.NOTPARALLEL:
.PHONY: all install deb demo test test-threads coverage test-install test-arm64 bench bench-docs fuzz lint clean

all:
	$(configure)
	$(compile) --target waymark waymark-signpost waymark-signpost-shared \
		waymark-library waymark-manuals

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"
	@if [ "$(DESTDIR)$(PREFIX)" = /usr/local ] && [ -w /etc ]; then /sbin/ldconfig; fi

deb: packages-build packages-deb all
	@scripts/make-deb.sh

demo: packages-build all
	@scripts/demo.sh

test: packages-build packages-runner packages-test
	$(configure) -DWAYMARK_TESTS=ON
	$(compile)
	@scripts/test.sh $(JOBS)

# The recorder's threads, under ThreadSanitizer.
test-threads: packages-build packages-runner packages-test
	CFLAGS="-O1 -g1" cmake -S . -B $(BUILD)-threads --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
		-DWAYMARK_TESTS=ON -DWAYMARK_SANITIZE=thread
	MAKEFLAGS= cmake --build $(BUILD)-threads --parallel $(JOBS) --target waymark
	@WAYMARK_BUILD=$(abspath $(BUILD))-threads TSAN_OPTIONS=halt_on_error=1 scripts/test.sh $(JOBS) \
		-m "threads and not floods"

# Runs the tests, and lists the share of each file's lines that they reach.
coverage: packages-build packages-runner packages-test packages-coverage
	CFLAGS="-O0 -g1" cmake -S . -B $(BUILD)-coverage --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
		-DWAYMARK_TESTS=ON -DWAYMARK_COVERAGE=ON
	MAKEFLAGS= cmake --build $(BUILD)-coverage --parallel $(JOBS)
	-@WAYMARK_BUILD=$(abspath $(BUILD))-coverage scripts/test.sh $(JOBS)
	gcovr --filter src/ --html-details $(BUILD)-coverage/coverage.html --txt - $(BUILD)-coverage

# Needs root, and takes some minutes.
test-install: packages-roots deb
	@scripts/test-install.sh

# Cross-builds, and tests on Debian's arm64 kernel in QEMU. Quickly compiled, since it is only for that.
test-arm64: packages-build packages-runner packages-arm64 all
	@scripts/fetch-arm64.sh $(BUILD)-arm64/root
	CFLAGS=-O1 cmake -S . -B $(BUILD)-arm64 --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
		-DCMAKE_TOOLCHAIN_FILE=cmake/arm64.cmake -DWAYMARK_TESTS=ON -DWAYMARK_WERROR=ON
	MAKEFLAGS= cmake --build $(BUILD)-arm64 --parallel $(JOBS)
	@scripts/test.sh $(JOBS) tests/arm64

# PARTS selects benchmarks by name, as in: make bench PARTS="reading scale"
bench: packages-build packages-bench all
	@python3 -m bench $(PARTS)

# The same, and the results replace those in docs/performance.md.
bench-docs: packages-build packages-bench all
	@python3 -m bench --write $(PARTS)

# Each target under ASan and UBSan, as in: make fuzz TARGETS="reader object" FUZZ_SECONDS=60
fuzz: packages-build packages-runner packages-fuzz all
	CFLAGS="-O1 -g1" cmake -S . -B $(BUILD)-fuzz --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
		-DCMAKE_C_COMPILER=clang -DWAYMARK_FUZZ=ON -DWAYMARK_SANITIZE=address,undefined
	$(MAKE) -s -C $(BUILD)-fuzz/fuzz -j $(JOBS)
	@scripts/fuzz.sh $(FUZZ_SECONDS) $(TARGETS)

lint: packages-build packages-runner packages-lint
	$(configure) -DWAYMARK_TESTS=ON
	$(compile) --target waymark
	@scripts/lint.sh $(JOBS)

clean:
	rm -rf $(BUILD) $(addprefix $(BUILD)-,arm64 fuzz threads coverage)

packages-%:
	@scripts/install-packages.sh $*
