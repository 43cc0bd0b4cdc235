PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test docs lint check-release

demo: .venv/installed
	@mkdir -p build
	$(BIN)/capcast plan examples/fleet.csv --report build/plan.html
	@echo "The report: $(CURDIR)/build/plan.html"

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

# Bring the outputs that the manual shows up to date.
docs: .venv/installed-dev
	REFRESH_DOCS=1 $(BIN)/pytest -q tests/test_docs.py -k examples

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-release:
	PYTHON=$(PYTHON) .ci/check-release

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
