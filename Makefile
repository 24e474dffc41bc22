# Each target sets up the virtual environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip --disable-pip-version-check --quiet

# Without cached bytecode, each start of a tool would compile its sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench bench-native bench-quality reference dev clean

demo: $(VENV)/.nirkit
	$(BIN)/nir-opt -pass copy-prop-vars,dce examples/tint.nir
	@mkdir -p build
	$(BIN)/nir-opt -pass copy-prop-vars,dce examples/tint.nir | $(BIN)/nir-lower \
	    | $(BIN)/nir-codegen -target spirv -o build/tint.spv
	@echo "Wrote build/tint.spv. The tools are in $(BIN)/."

test: dev
	@test/support/install-packages.sh
	$(BIN)/pytest -q -n auto --maxprocesses 8

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

# The first build is the one that is judged. BENCH_FLAGS go to the script; see its --help.
BUILDS ?= compiled uncompiled
SPIRV_OPT ?= spirv-opt
BENCH = build/bench
SOURCES = pyproject.toml setup.py $(shell find ir passes backend tools -name '*.py' -o -name '*.rules' -o -name '*.tx')

ifneq ($(filter bench bench-quality,$(MAKECMDGOALS)),)
$(if $(CORPUS),,$(error name a folder of .spv files: make $(MAKECMDGOALS) CORPUS=path))
endif

bench: bench-native $(BUILDS:%=$(BENCH)/%/.installed) $(BENCH)/xdsl/.installed
	$(PYTHON) test/bench/speed.py "$(CORPUS)" $(BUILDS:%=--build $(BENCH)/%/bin) \
	    --spirv-opt "$(SPIRV_OPT)" --xdsl-opt $(BENCH)/xdsl/bin/xdsl-opt $(BENCH_FLAGS)

bench-native: $(VENV)/.nirkit-dev
	$(BIN)/python test/bench/native.py

bench-quality: $(VENV)/.nirkit-vulkan
	$(BIN)/python test/bench/quality.py "$(CORPUS)" --spirv-opt "$(SPIRV_OPT)" $(BENCH_FLAGS)

reference: $(VENV)/.nirkit
	$(BIN)/python docs/generate_reference.py
	$(BIN)/python docs/generate_spirv_opt.py

dev: $(VENV)/.nirkit-dev

clean:
	rm -rf build dist .links $(VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.nirkit: pyproject.toml setup.py | $(BIN)/python
	@echo "Installing nirkit into $(VENV)"
	$(PIP) install -e .
	@touch $@

$(VENV)/.nirkit-vulkan: $(VENV)/.nirkit
	$(PIP) install -e ".[vulkan]"
	@touch $@

$(VENV)/.nirkit-dev: pyproject.toml setup.py | $(BIN)/python
	@echo "Installing nirkit and the Python packages of its tests into $(VENV)"
	$(PIP) install -e ".[dev]"
	@touch $@ $(VENV)/.nirkit $(VENV)/.nirkit-vulkan

# Both builds of the wheel work in build/wheel.
.NOTPARALLEL:

$(BENCH)/compiled/.installed $(BENCH)/uncompiled/.installed: $(SOURCES)
	$(PYTHON) -m venv --clear $(@D)
	NIRKIT_PURE=$(if $(findstring uncompiled,$@),1,0) $(@D)/bin/pip --disable-pip-version-check --quiet install .
	@touch $@

$(BENCH)/xdsl/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip --disable-pip-version-check --quiet install xdsl
	@touch $@
