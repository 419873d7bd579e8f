PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# The CPU build of torch is a tenth of the size of the default one. It comes from torch's own index, unless
# pip has been given an index or a folder of wheels, which is then left in charge.
TORCH ?= torch==2.13.0
TORCH_INDEX ?= $(shell $(BIN)/pip config list | grep -E 'index-url|find-links' >/dev/null || echo https://download.pytorch.org/whl/cpu)

.PHONY: demo test lint programs kernels

demo: $(VENV)/.core
	$(BIN)/tabiya demo -o demo

test: $(VENV)/.all programs kernels
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled once, and while torch is installed. Otherwise each test process would compile the same ones.
kernels: $(VENV)/.core
	-$(BIN)/python scripts/compile_kernels.py

programs:
	@sh scripts/install_programs.sh

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e .
	touch $@

$(VENV)/.all: $(VENV)/.core
	$(BIN)/pip install --quiet $(PIP_FLAGS) $(TORCH) $(if $(TORCH_INDEX),--index-url $(TORCH_INDEX))
	$(BIN)/pip install --quiet $(PIP_FLAGS) -e '.[dev,cluster,neural,rl]'
	touch $@
