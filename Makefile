PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
FOLDERS := hub corpus pretrain cli configs

.PHONY: quickstart test test-gpu lint

quickstart: .venv/installed
	$(BIN)/tsfoundry run quickstart --out runs/quickstart

test: .venv/installed
	CUDA_VISIBLE_DEVICES= OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

test-gpu: .venv/installed
	$(BIN)/pytest -q tests/test_gpu.py

lint: .venv/installed build/typing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p tsfoundry
	PYTHONPATH=build/typing $(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Type checkers cannot follow setuptools' package-dir mapping, so they get the package as links.
build/typing:
	mkdir -p $@/tsfoundry
	for folder in $(FOLDERS); do ln -s ../../../$$folder $@/tsfoundry/$$folder; done
