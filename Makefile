PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := build/planted.csv

.PHONY: demo test test-debian test-hosted lint bench

demo: .venv/installed
	mkdir -p $(dir $(EXAMPLE))
	rm -f $(EXAMPLE)
	$(BIN)/colomine example planted $(EXAMPLE)
	$(BIN)/colomine mine $(EXAMPLE) --distance 10

test: .venv/installed-dev
	$(BIN)/python -m pytest

test-debian: .venv/installed-dev
	COLOMINE_TEST_SERVER=debian $(BIN)/python -m pytest

test-hosted: .venv/installed-dev
	COLOMINE_TEST_SERVER=hosted $(BIN)/python -m pytest tests/test_client.py tests/test_cli.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# The target is pip, which a venv that failed halfway does not have.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/installed
