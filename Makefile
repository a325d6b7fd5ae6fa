# A short front for CMake. `make` installs nothing; the other targets install what they lack.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,CMAKE OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null \
	&& MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS)
CHECKED = -DWHYSLOW_TESTS=ON -DWHYSLOW_STRICT=ON

BOARDS = aarch64 armhf armel
TRIPLET_aarch64 = aarch64-linux-gnu
TRIPLET_armhf = arm-linux-gnueabihf
TRIPLET_armel = arm-linux-gnueabi
TRIPLET_x86_64 = x86_64-linux-gnu

.PHONY: all cross demo test quick-test lint format fuzz faults bench package install clean

all:
	@command -v cmake >/dev/null || { echo 'cmake is missing. `scripts/install-packages build` installs it.'; exit 1; }
	@echo "Building build/whyslow"
	@$(call build,build)

ifeq ($(TARGET),windows)
cross:
	@scripts/install-packages build windows
	@scripts/install-windows-sources
	@echo "Building build/windows/whyslow.exe"
	@$(call build,build/windows,-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O2 -DCMAKE_SYSTEM_NAME=Windows \
		-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc -DCMAKE_RC_COMPILER=x86_64-w64-mingw32-windres $(OPTIONS))
else
cross:
	@test -n "$(TRIPLET_$(TARGET))" || { echo 'Give TARGET=aarch64, armhf, armel, x86_64 or windows.'; exit 1; }
	@scripts/install-packages cross $(TARGET)
	@echo "Building build/$(TARGET)/whyslow-record"
	@$(call build,build/$(TARGET),-DWHYSLOW_PORTABLE=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_SYSTEM_NAME=Linux \
		-DCMAKE_SYSTEM_PROCESSOR=$(TARGET) -DCMAKE_C_COMPILER=$(TRIPLET_$(TARGET))-gcc $(OPTIONS))
endif

demo:
	@scripts/install-packages build
	@$(MAKE) all
	$(CC) -O2 -g examples/blur.c -o build/blur -lm
	build/whyslow build/blur

test:
	@scripts/install-packages build test readers lint boards wine
	@scripts/install-boards
	@scripts/install-readers
	@scripts/install-pythons
	@scripts/install-linters
	@$(call build,build/checked,$(CHECKED))
	@$(call build,build/sanitized,$(CHECKED) -DWHYSLOW_SANITIZE=ON)
	@for target in $(BOARDS); do $(MAKE) cross TARGET=$$target OPTIONS=-DWHYSLOW_STRICT=ON || exit; done
	@$(MAKE) cross TARGET=windows OPTIONS="$(CHECKED)"
	@scripts/lint build/checked build/windows
	@$(PYTHON) tests/run.py build/checked build/sanitized

quick-test:
	@scripts/install-packages build test
	@$(call build,build/checked,$(CHECKED))
	@$(PYTHON) tests/run.py --quick build/checked

lint:
	@scripts/install-packages build test lint
	@scripts/install-linters
	@$(call build,build/checked,$(CHECKED))
	@$(MAKE) cross TARGET=windows OPTIONS="$(CHECKED)"
	@scripts/lint build/checked build/windows

format:
	@scripts/lint --format

fuzz:
	@scripts/install-packages build test boards windows fuzz
	@$(MAKE) all
	@cmake -S . -B build/fuzz --log-level=WARNING -DCMAKE_C_COMPILER=clang -DWHYSLOW_SANITIZE=ON -DWHYSLOW_FUZZ=ON >/dev/null
	@cmake --build build/fuzz --parallel $(JOBS) --target fuzz >/dev/null
	@$(PYTHON) tests/fuzz/run.py build/fuzz $(FUZZ_SECONDS) $(TARGETS)

# What `make test` only samples, and the threaded parts under ThreadSanitizer.
faults:
	@scripts/install-packages build test
	@$(call build,build/checked,$(CHECKED))
	@$(call build,build/races,-DWHYSLOW_RACES=ON)
	@WHYSLOW_TEST_THOROUGHLY=1 $(PYTHON) tests/run.py --only test_faults build/checked
	@$(PYTHON) tests/run.py --only Races build/races

package:
	@scripts/install-packages build package
	@$(MAKE) all
	@for target in $(BOARDS) x86_64; do $(MAKE) cross TARGET=$$target || exit; done
	@scripts/package build build/packages

bench:
	@scripts/install-packages build bench boards wine
	@scripts/install-boards
	@$(MAKE) all
	@for target in $(BOARDS) windows; do $(MAKE) cross TARGET=$$target || exit; done
	@cmake --build build --target step
	@$(PYTHON) bench/run.py build/whyslow $(PARTS)

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build
