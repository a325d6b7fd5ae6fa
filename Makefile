# A short front for CMake. `make` installs nothing; demo, test and bench install what they lack.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,CMAKE OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null \
	&& MAKEFLAGS=--no-print-directory cmake --build $(1) --parallel $(JOBS)
CHECKED = -DWHYSLOW_TESTS=ON -DWHYSLOW_STRICT=ON

.PHONY: all demo test quick-test lint format bench install clean

all:
	@command -v cmake >/dev/null || { echo 'cmake is missing. `scripts/install-packages build` installs it.'; exit 1; }
	@echo "Building build/whyslow"
	@$(call build,build)

demo:
	@scripts/install-packages build
	@$(MAKE) all
	$(CC) -O2 -g examples/blur.c -o build/blur -lm
	build/whyslow build/blur

test:
	@scripts/install-packages build test lint
	@$(call build,build/checked,$(CHECKED))
	@$(call build,build/sanitized,$(CHECKED) -DWHYSLOW_SANITIZE=ON)
	@scripts/lint build/checked
	@$(PYTHON) tests/run.py build/checked build/sanitized

quick-test:
	@scripts/install-packages build test
	@$(call build,build/checked,$(CHECKED))
	@$(PYTHON) tests/run.py --quick build/checked

lint:
	@scripts/install-packages build test lint
	@$(call build,build/checked,$(CHECKED))
	@scripts/lint build/checked

format:
	@scripts/lint --format

bench:
	@scripts/install-packages build bench
	@$(MAKE) all
	@cmake --build build --target step
	@$(PYTHON) bench/run.py build/whyslow

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build
