# Each target sets up the virtual environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip --disable-pip-version-check --quiet

# Without cached bytecode, each start of a tool would compile its sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench dev clean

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

bench: $(VENV)/.nirkit
	$(if $(CORPUS),,$(error name a folder of .spv files: make bench CORPUS=path))
	$(BIN)/python test/bench/speed.py "$(CORPUS)"

dev: $(VENV)/.nirkit-dev

clean:
	rm -rf build dist .links $(VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.nirkit: pyproject.toml setup.py | $(BIN)/python
	@echo "Installing nirkit into $(VENV)"
	$(PIP) install -e .
	@touch $@

$(VENV)/.nirkit-dev: pyproject.toml setup.py | $(BIN)/python
	@echo "Installing nirkit and the Python packages of its tests into $(VENV)"
	$(PIP) install -e ".[dev]"
	@touch $@ $(VENV)/.nirkit
